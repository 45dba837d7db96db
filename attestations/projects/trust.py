"""A moderator's decisions on a project. Each is logged, and its maintainers are told."""

from datetime import UTC, date, datetime, time

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import Field

from attestations.drafts import Notice
from attestations.models import Decision, Submission
from attestations.models.submissions import Effect
from attestations.vocabulary import Action
from kernelindex.accounts.members import reload_user
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, may, require
from kernelindex.jobs.mail import queue_mail
from kernelindex.writes import public_write
from runs.refusals import Conflict, Forbidden, InvalidFields, NotFound
from runs.replies.base import ApiInput
from runs.site.catalog.amendments import retract_all, undo_retractions
from runs.site.models import Project
from runs.site.projects.pages import project_named


class Distrust(ApiInput):
    notice: Notice = Field("", description="Public: why. It is required with `since`, and shown on each run.")
    since: date | None = Field(None, description="Also retracts every run published on or after this day, in UTC.")


@public_write()
def trust(moderator: User, slug: str) -> None:
    project = _project_to_decide(moderator, slug)
    if not project.is_trusted:
        Project.objects.filter(pk=project.pk).update(is_trusted=True)
        _log(moderator, project, Action.TRUST, "From now on its uploads are published at once.")


@public_write()
def distrust(moderator: User, slug: str, grounds: Distrust) -> None:
    project = _project_to_decide(moderator, slug)
    if grounds.since and not grounds.notice:
        raise InvalidFields({"notice": "Write the reason that readers will see."})
    if project.is_trusted:
        Project.objects.filter(pk=project.pk).update(is_trusted=False)
        _log(
            moderator, project, Action.DISTRUST, "From now on its uploads wait for a moderator.", notice=grounds.notice
        )
    if grounds.since:
        now, since = timezone.now(), datetime.combine(grounds.since, time(), UTC)
        count = retract_all(project.source, Q(published_at__gte=since), now, grounds.notice)
        if not (count or project.is_trusted):
            raise InvalidFields({"since": "No run that it has published since then is left to retract."})
        told = f"{count:,} runs, all those published since {grounds.since}, are retracted."
        _log(moderator, project, Action.RETRACT_SINCE, told, notice=grounds.notice, created_at=now)


def apply_concurrent_retraction(submission: Submission) -> None:
    """Retract its new runs if a moderator retracted the project's runs while it was being published on trust."""
    began = Decision.objects.filter(case=submission.case_id).latest("pk")
    if submission.project and began.action == Action.PUBLISH_TRUSTED:
        since = decisions_on(submission.project).filter(pk__gt=began.pk, action=Action.RETRACT_SINCE, undone_by=None)
        if retraction := since.first():
            own = Q(digest__in=submission.changes.filter(effect=Effect.ADDED).values("digest"))
            retract_all(submission.project.source, own, retraction.created_at, retraction.notice)


@public_write()
def undo_retraction(moderator: User, slug: str, decision_id: int) -> None:
    project = _project_to_decide(moderator, slug)
    if (undone := decisions_on(project).filter(pk=decision_id, action=Action.RETRACT_SINCE).first()) is None:
        raise NotFound("This project has no such retraction.")
    if hasattr(undone, "undone_by"):
        raise Conflict("That retraction is undone already.", code="wrong_state")
    count = undo_retractions(project.source, undone.created_at)
    _log(moderator, project, Action.UNDO, f"{count:,} runs stand again.", undoes=undone)


def decisions_on(project: Project) -> QuerySet[Decision]:
    return Decision.objects.filter(source=project.source).select_related("actor", "undoes", "undone_by").order_by("-pk")


def _project_to_decide(moderator: User, slug: str) -> Project:
    """Return the project, or raise a Refusal if this moderator may not decide on it."""
    moderator = reload_user(moderator)
    require(moderator, Permission.MODERATE)
    project = project_named(slug)
    if project.maintainers.filter(user=moderator).exists() and not may(moderator, Permission.DECIDE_OWN_CASE):
        raise Forbidden("You maintain this project, so another moderator has to decide.", code="own_case")
    return project


def _log(moderator: User, project: Project, action: Action, told: str, **details: object) -> None:
    """Log the decision, and mail it to the project's maintainers."""
    is_own = project.maintainers.filter(user=moderator).exists()
    decision = Decision.objects.create(
        source=project.source,
        actor=moderator,
        action=action,
        message=told,
        is_moderation=True,
        on_own_case=is_own,
        **details,
    )
    body = f"A moderator has decided on your project {project}. {decision.reason_for_contributor}\n"
    for maintainer in project.maintainers.exclude(user=moderator).select_related("user"):
        queue_mail(maintainer.user.email, f"[KernelIndex] {project}: {decision.label.lower()}", body, maintainer.user)
