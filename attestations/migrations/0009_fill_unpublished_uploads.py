from datetime import timedelta
from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def drop_is_attended(apps: Any, schema_editor: Any) -> None:
    """Every upload is now asked what only those from a page were."""
    for submission in apps.get_model("attestations", "Submission").objects.filter(options__has_key="is_attended"):
        del submission.options["is_attended"]
        submission.save(update_fields=["options"])


def schedule_expiry(apps: Any, schema_editor: Any) -> None:
    """Uploads that have ended already keep their files for a week from the upgrade."""
    due = timezone.now() + timedelta(days=7)
    submissions, jobs = apps.get_model("attestations", "Submission"), apps.get_model("kernelindex", "Job")
    ended = submissions.objects.filter(Q(stage__in=["failed", "replaced"]) | Q(case__state="withdrawn"))
    for pk in ended.values_list("pk", flat=True):
        jobs.objects.create(kind="expire_upload", arguments={"submission_id": pk}, due_at=due)
    ended.update(expires_at=due)


class Migration(migrations.Migration):
    dependencies = [("attestations", "0008_unpublished_uploads"), ("kernelindex", "0004_rebuild_doubts")]

    operations = [
        migrations.RunPython(drop_is_attended, migrations.RunPython.noop),
        migrations.RunPython(schedule_expiry, migrations.RunPython.noop),
    ]
