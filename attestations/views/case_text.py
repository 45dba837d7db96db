"""What a case's pages show beside its texts."""

from django.utils import timezone

from attestations.forms import AttestationForm
from attestations.models import Case, Contribution
from attestations.moderation.filing import draft_of
from kernelindex.refusals import Withdrawn
from runs.records.build import run_record
from runs.records.run import RunRecord


def record_if_public(case: Case) -> RunRecord | None:
    """A licence report is often decided after its source has been withdrawn."""
    try:
        return run_record(case.run.uuid, timezone.now().date(), with_attestations=False) if case.run else None
    except Withdrawn:
        return None


def changed_fields(contribution: Contribution) -> list[str]:
    """What an edit changes in the public text, by the form's labels."""
    if not (contribution.published and contribution.latest):
        return []
    before, after = draft_of(contribution.published), draft_of(contribution.latest)
    return [str(field.label) for name, field in AttestationForm.base_fields.items() if before[name] != after[name]]
