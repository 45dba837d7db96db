"""Steps inside the site under test, run by its `shell` command."""

from datetime import timedelta

from django.apps import apps
from django.contrib.auth.hashers import make_password
from django.core import serializers
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from attestations.models import Contribution, Decision, Submission, Upload
from kernelindex.accounts.keys import create_key
from kernelindex.accounts.members import create_account
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import scopes_for
from kernelindex.jobs.models import Job
from runs.site.models import Run
from tests.support.cast import PASSWORD


@transaction.atomic
def make_people(members):
    """Enough of them, and old enough, that no one meets the daily limit."""
    people = [create_account("mo@example.org", role="moderator", name="Mo")]
    people += [create_account(f"m{number}@example.org", name=f"Member {number}") for number in range(members)]
    User.objects.update(joined_at=timezone.now() - timedelta(days=30), password=make_password(PASSWORD))
    return [create_key(person, "test", scopes_for(person)) for person in people]


def state():
    texts = Contribution.objects.exclude(case__kind="submission").values_list("texts__body", flat=True)
    return {
        "texts": list(texts),
        "uploads": list(Submission.objects.values_list("options__machine", "stage", "case__state")),
        "decisions": list(Decision.objects.by_moderators().values_list("case", "action")),
        "jobs": list(Job.objects.exclude(state="done").values_list("kind", "state", "last_error")),
        "memberRuns": Run.objects.filter(source__kind="member").count(),
    }


def everything():
    """Through Django's serializer, which the backup does not use."""
    rows = {
        model._meta.label: serializers.serialize("python", model._base_manager.order_by("pk"))
        for model in apps.get_models()
    }
    files = {upload.file.name: default_storage.open(upload.file.name).read().hex() for upload in Upload.objects.all()}
    return {"rows": rows, "files": files}
