"""Credits members' sources, and deletes their uploads' data.

A member's name becomes public only with an approved submission that shows it.
"""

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
    """Return the `name` and `attribution` of a source that is credited to this byline."""
    name = byline or DELETED_MEMBER.lower()
    return {"name": _FROM + name, "attribution": f"Measured and submitted by {name}."}


def sources_to_credit(submission: Submission) -> QuerySet[Source]:
    """Return the author's sources that an approval would rename to this submission's byline.

    A source that a curator has named stays as it is.
    """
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


def delete_on_commit(names: Iterable[str | None]) -> None:
    """Delete these stored files after the commit, since deleting a file cannot be rolled back."""
    for name in filter(None, names):
        transaction.on_commit(partial(default_storage.delete, name))


def erase_submissions(user: User, stay_credited: bool = False) -> None:
    """Delete the user's uploads, their names, and what was read from them but not approved. Published runs stay."""
    uploads = Upload.objects.filter(submission__author=user)
    delete_on_commit(uploads.values_list("file", flat=True))
    uploads.delete()
    erase_file_names(user.submissions.all())
    drop_spools(user.submissions.exclude(pk__in=Submission.objects.being_published()))
    user.submissions.exclude(case__state=State.APPROVED).delete()
    user.submissions.update(note="", tables=[])
    user.submissions.filter(stage=Stage.PUBLISHED).update(preview=None, report=None)
    if not stay_credited:
        user.submissions.update(byline="")
        give_credit(Source.objects.filter(slug__in=user.sources.values("slug")), "")


def erase_file_names(submissions: QuerySet[Submission]) -> None:
    """Erase these submissions' file names from the catalogue's snapshots.

    That covers every snapshot of a member's own source. A project's source has other maintainers' files too, so there
    it covers only the snapshots of the runs that these submissions added.
    """
    added = Change.objects.filter(submission__in=submissions.exclude(project=None), effect=Effect.ADDED)
    of_projects = Q(pk__in=Run.objects.filter(digest__in=added.values("digest")).values("snapshot"))
    own = Q(source__slug__in=submissions.filter(project=None).values("source__slug"))
    forget_file_names(Snapshot.objects.filter(own | of_projects))


def delete_old_dry_runs(project_id: int) -> None:
    old = Submission.objects.filter(project=project_id, is_dry_run=True, created_at__lt=timezone.now() - KEEP_DRY_RUNS)
    old = old.filter(revises=None, resubmissions=None)  # revised ones share their files
    delete_on_commit(Upload.objects.filter(submission__in=old).values_list("file", flat=True))
    drop_spools(old)
    old.delete()


def drop_spools(submissions: QuerySet[Submission]) -> None:
    delete_on_commit(submissions.values_list("spool", flat=True))
    submissions.update(spool="")
