from datetime import datetime

from django.template import Library
from django.utils import timezone

from attestations.models import Case, Revision, Submission
from attestations.submissions.records import PreviewedGroup, current_preview
from runs.evidence.quantities import quantity
from runs.rendering.text import dotted

register = Library()


@register.filter
def waited(since: datetime) -> str:
    minutes = max(0, int((timezone.now() - since).total_seconds()) // 60)
    units = ((minutes // 1440, "day"), (minutes // 60, "hour"))
    count, unit = next((pair for pair in units if pair[0]), (minutes, "minute"))
    return f"{count} {unit}{'s' * (count != 1)}"


@register.filter
def is_among(case: Case, versions: dict[int, int]) -> bool:
    """A case that has changed since it was ticked is not."""
    return versions.get(case.pk) == case.version


@register.filter
def particulars(text: Revision) -> str:
    time = quantity(text.observed_ns) if text.observed_ns else None
    samples = f"{len(ns)} samples, {quantity(min(ns))} to {quantity(max(ns))}" if (ns := text.samples_ns) else None
    return dotted([text.byline, time, samples, text.gpu, text.environment_summary, text.evidence_url])


@register.filter
def previewed_groups(submission: Submission) -> list[PreviewedGroup]:
    preview = current_preview(submission)
    return preview.groups if preview else []
