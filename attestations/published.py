"""Approved attestations: the only contributors' text that the public sees."""

from collections.abc import Sequence
from typing import Any

from django.db import models

from attestations.models import Contribution, Revision
from attestations.vocabulary import AttestationType
from kernelindex.accounts.members import DELETED_MEMBER
from kernelindex.queries import PreparedQuery
from runs.evidence.gpus import HardwareMatch, match_hardware
from runs.records.run import AttestationRecord, RecentAttestation, RunRecord

_TEXT = (
    "byline",
    "type",
    "body",
    "body_html",
    "evidence_url",
    "observed_ns",
    "samples_ns",
    "gpu",
    "environment_summary",
    "created_at",
)


def published_on(run_id: Any) -> models.QuerySet[Contribution]:
    return Contribution.objects.filter(case__run=run_id, published__isnull=False)


PUBLISHED = PreparedQuery(
    published_on,
    {"uuid": "uuid", **{name: f"published__{name}" for name in _TEXT}},
)


def is_attested() -> models.Exists:
    return models.Exists(published_on(models.OuterRef("pk")))


def attestations_of(run: RunRecord) -> list[AttestationRecord]:
    return [attestation_record(row, row, run) for row in PUBLISHED.rows(run.row_id)]


def recent_attestations(count: int) -> list[RecentAttestation]:
    parts = ("source", "group__operation", "group__gpu", "version__implementation")
    shown = Contribution.objects.filter(published__isnull=False, case__run__source__may_redistribute=True)
    return [
        RecentAttestation(
            id=item.uuid,
            run_id=item.case.run.uuid,
            run=item.case.run.public_title,
            type=item.published.type,
            author=item.published.byline or DELETED_MEMBER,
            at=item.published.created_at,
        )
        for item in shown.select_related("published", *(f"case__run__{part}" for part in parts)).order_by("-published")[
            :count
        ]
        if item.published and item.case.run
    ]


def attestation_record(contribution: Contribution, text: Revision, run: RunRecord) -> AttestationRecord:
    """One text of an attestation, set against its run."""
    return AttestationRecord(
        id=contribution.uuid,
        type=text.type,
        body=text.body,
        body_html=text.body_html,
        evidence_url=text.evidence_url or None,
        observed_ns=text.observed_ns,
        samples_ns=text.samples_ns,
        ratio=text.observed_ns / run.published_ns if text.observed_ns and run.published_ns else None,
        gpu=text.gpu or None,
        hardware_match=match_hardware(text.gpu, run.hardware.name),
        environment_summary=text.environment_summary or None,
        author=text.byline or DELETED_MEMBER,
        at=text.created_at,
    )


_PLACES = {
    HardwareMatch.SAME: "on the same GPU",
    HardwareMatch.OTHER_VARIANT: "on the same model in another or an unstated variant",
    HardwareMatch.OTHER: "on a different GPU",
    HardwareMatch.NOT_STATED: "on a GPU not stated",
}


def summary(attestations: Sequence[AttestationRecord]) -> str:
    """Such as `3 reproduced on the same GPU, 1 could not`. Saying one thing twice counts once."""

    def people(kind: AttestationType, match: HardwareMatch | None = None) -> int:
        said = (item for item in attestations if item.type == kind and match in (None, item.hardware_match))
        return len({item.id if item.author == DELETED_MEMBER else item.author for item in said})

    counts = [(people(AttestationType.REPRODUCED, match), f"reproduced {place}") for match, place in _PLACES.items()]
    failed = "could not" if people(AttestationType.REPRODUCED) else "could not reproduce it"
    counts += [
        (people(AttestationType.COULD_NOT_REPRODUCE), failed),
        (people(AttestationType.REGRESSION_OBSERVED), "saw a regression"),
        (people(AttestationType.ENVIRONMENT_NOTE), "left a note"),
    ]
    return ", ".join(f"{count} {words}" for count, words in counts if count)
