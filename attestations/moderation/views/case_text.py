"""What a case's pages show beside its texts."""

from django.utils import timezone

from attestations.forms import AttestationForm
from attestations.models import Case, Contribution
from attestations.texts.filing import draft_of
from runs.replies.run import RunRecord
from runs.site.browse.run_records import record_of
from runs.site.catalog.cautions import advisories_of
from runs.site.catalog.queries import RUNS_WITH_RELATED


def record_if_public(case: Case) -> RunRecord | None:
    """Return the record of the case's run, without rivals and reruns, or None if it has no public run.

    A licence report is often decided after its source has been withdrawn.
    """
    run = RUNS_WITH_RELATED.public().filter(pk=case.run_id).first() if case.run_id else None
    return record_of(run, timezone.now().date(), advisories_of([run.group]), []) if run else None


def changed_fields(contribution: Contribution) -> list[str]:
    """Return the form labels of the fields in which the latest text differs from the public one."""
    if not (contribution.published and contribution.latest):
        return []
    before, after = draft_of(contribution.published), draft_of(contribution.latest)
    return [str(field.label) for name, field in AttestationForm.base_fields.items() if before[name] != after[name]]
