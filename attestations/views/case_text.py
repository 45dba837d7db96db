"""A case's texts, ready to show to its contributor or a moderator."""

from typing import Any

from django.utils import timezone

from attestations.forms import AttestationForm
from attestations.markdown import hides_words
from attestations.models import Case, Contribution, Revision
from attestations.moderation.filing import draft_of
from attestations.published import attestation_record
from attestations.views.run_sections import attestation_text
from attestations.vocabulary import Kind
from kernelindex.refusals import Withdrawn
from runs.evidence.quantities import quantity
from runs.records.build import run_record
from runs.records.run import RunRecord
from runs.rendering.text import dotted


def record_if_public(case: Case) -> RunRecord | None:
    """A licence report is often decided after its source has been withdrawn."""
    try:
        return run_record(case.run.uuid, timezone.now().date()) if case.run else None
    except Withdrawn:
        return None


def texts_of(case: Case, contribution: Contribution, record: RunRecord | None) -> list[dict[str, Any]]:
    """All that a reporter sent; or an attestation's latest text, and the public one if that differs."""
    if case.kind != Kind.ATTESTATION:
        return [_plain(case, contribution, revision) for revision in contribution.revisions.all()]
    revisions = [contribution.latest, contribution.published if contribution.has_unpublished_edit else None]
    texts = []
    for revision in filter(None, revisions):
        text = (
            attestation_text(attestation_record(contribution, revision, record))
            if record
            else _plain(case, contribution, revision)
        )
        remark = "Public now" if revision.pk == contribution.published_id else "Not public"
        as_typed = revision.body if hides_words(revision.body, revision.body_html) else None
        texts.append(text | {"id": None, "remark": remark, "as_typed": as_typed})
    return texts


def changed_fields(contribution: Contribution) -> list[str]:
    """What an edit changes in the public text, by the form's labels."""
    if not (contribution.published and contribution.latest):
        return []
    before, after = draft_of(contribution.published), draft_of(contribution.latest)
    return [str(field.label) for name, field in AttestationForm.base_fields.items() if before[name] != after[name]]


def _plain(case: Case, contribution: Contribution, revision: Revision) -> dict[str, Any]:
    return {
        "type": revision.get_type_display() or case.get_reason_display() or "Note for the moderators",
        "byline": dotted([contribution.author_name, revision.created_at.date().isoformat()]),
        "remark": "Withdrawn" if contribution.is_withdrawn else None,
        "time": quantity(revision.observed_ns) if revision.observed_ns else None,
        "gpu": revision.gpu,
        "environment_summary": revision.environment_summary,
        "body_html": revision.body_html,
        "evidence_url": revision.evidence_url,
    }
