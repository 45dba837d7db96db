"""What a case's pages show beside its texts."""

from django.utils import timezone

from attestations.forms import AttestationForm
from attestations.models import Case, Contribution
from attestations.texts.filing import draft_of
from runs.replies.run import RunRecord
from runs.site.browse.run_records import record_of
from runs.site.catalog.cautions import advisories_of
from runs.site.catalog.queries import WHOLE_RUNS


def record_if_public(case: Case) -> RunRecord | None:
    """Without its rivals and reruns. A licence report is often decided after its source has been withdrawn."""
    run = WHOLE_RUNS.public().filter(pk=case.run_id).first() if case.run_id else None
    return record_of(run, timezone.now().date(), advisories_of([run.group]), []) if run else None


def changed_fields(contribution: Contribution) -> list[str]:
    """What an edit changes in the public text, by the form's labels."""
    if not (contribution.published and contribution.latest):
        return []
    before, after = draft_of(contribution.published), draft_of(contribution.latest)
    return [str(field.label) for name, field in AttestationForm.base_fields.items() if before[name] != after[name]]
