"""What keeps a submission from being published, whatever a moderator thinks of it."""

from attestations.models import MemberSource, Submission
from attestations.models.submissions import Effect, Stage
from runs.site.models import Source


def fault_of(own: MemberSource) -> str:
    """Return why no more runs can go into this source, or "" if they can."""
    source = Source.objects.select_related("licence").filter(slug=own.slug).first()
    if source and not source.may_redistribute:
        return f"A curator has withdrawn the source “{source}”."
    if source and (source.licence is None or source.licence.spdx != own.licence):
        return f"A curator has changed the licence of the source “{source}”, which is no longer {own.licence}."
    return ""


def obstacle_to(submission: Submission) -> str:
    """Return why the submission cannot be published, or "" if it can."""
    adds = submission.changes.filter(effect__in=(Effect.ADDED, Effect.MOVED, Effect.RESTORED), is_stated=True)
    if (fault := fault_of(submission.source)) and adds.exists():
        return f"{fault} Its author can send the files again under a corrected licence, which starts a new source."
    if submission.corrects and submission.corrects.corrections.filter(stage=Stage.PUBLISHED).exists():
        return "Another correction has replaced the submission that this one corrects."
    if submission.resubmissions.filter(stage=Stage.READING).exists():
        return "Its author has just sent files to replace these. They will be here in a moment."
    if submission.resubmissions.live().exists():
        return "Its author has since sent other files in its place."
    if submission.project and not submission.project.maintainers.filter(user=submission.author_id or 0).exists():
        return "Its author no longer maintains its project."
    return ""
