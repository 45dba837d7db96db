"""Whom a member's sources are credited to. A name becomes public only with an approved submission that shows it."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from attestations.models import Change, MemberSource, Submission, Upload
from attestations.models.submissions import Effect, Stage
from attestations.vocabulary import State
from kernelindex.accounts.members import DELETED_MEMBER
from kernelindex.accounts.models import User
from runs.site.catalog.provenance import forget_file_names
from runs.site.models import Run, Snapshot, Source
from runs.site.sources.editing import save_source

KEEP_DRY_RUNS = timedelta(days=30)
_FROM = "Results from "


def credit(byline: str) -> dict[str, str]:
    name = byline or DELETED_MEMBER.lower()
    return {"name": _FROM + name, "attribution": f"Measured and submitted by {name}."}


def sources_to_credit(submission: Submission) -> QuerySet[Source]:
    """Those that approval credits anew. One that a curator has named stays as it is."""
    published = Submission.objects.filter(author=submission.author_id, stage=Stage.PUBLISHED, project=None)
    if (
        not submission.author_id
        or submission.project_id
        or published.filter(created_at__gt=submission.created_at).exists()
    ):
        return Source.objects.none()
    own = Source.objects.filter(slug__in=MemberSource.objects.filter(owner=submission.author_id).values("slug"))
    return own.filter(name__startswith=_FROM).exclude(name=credit(submission.byline)["name"])


def give_credit(sources: Iterable[Source], byline: str) -> None:
    for source in sources:
        source.name, source.attribution = credit(byline).values()
        save_source(source)


def delete_later(names: Iterable[str | None]) -> None:
    """After the commit, since a file cannot be rolled back."""
    for name in filter(None, names):
        transaction.on_commit(partial(default_storage.delete, name))


def erase_submissions(user: User, stay_credited: bool = False) -> None:
    """Published runs stay. The uploads go, with their names and all that was read from them but not approved."""
    uploads = Upload.objects.filter(submission__author=user)
    delete_later(uploads.values_list("file", flat=True))
    uploads.delete()
    forget_names_in(user.submissions.all())
    drop_spools(user.submissions.exclude(pk__in=Submission.objects.being_published()))
    user.submissions.exclude(case__state=State.APPROVED).delete()
    user.submissions.update(note="", tables=[])
    user.submissions.filter(stage=Stage.PUBLISHED).update(preview=None, report=None)
    if not stay_credited:
        user.submissions.update(byline="")
        give_credit(Source.objects.filter(slug__in=user.sources.values("slug")), "")


def forget_names_in(submissions: QuerySet[Submission]) -> None:
    """A member's source is theirs alone, and a project's has other maintainers' files too."""
    added = Change.objects.filter(submission__in=submissions.exclude(project=None), effect=Effect.ADDED)
    of_projects = Q(pk__in=Run.objects.filter(digest__in=added.values("digest")).values("snapshot"))
    own = Q(source__slug__in=submissions.filter(project=None).values("source__slug"))
    forget_file_names(Snapshot.objects.filter(own | of_projects))


def forget_old_dry_runs(project_id: int) -> None:
    old = Submission.objects.filter(project=project_id, is_dry_run=True, created_at__lt=timezone.now() - KEEP_DRY_RUNS)
    old = old.filter(revises=None, resubmissions=None)  # or they share their files
    delete_later(Upload.objects.filter(submission__in=old).values_list("file", flat=True))
    drop_spools(old)
    old.delete()


def drop_spools(submissions: QuerySet[Submission]) -> None:
    delete_later(submissions.values_list("spool", flat=True))
    submissions.update(spool="")
