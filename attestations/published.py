"""Approved attestations: the only contributors' text that the public sees."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db import models

from attestations.models import Contribution, Revision
from attestations.vocabulary import AttestationType
from kernelindex.accounts.members import DELETED_MEMBER
from kernelindex.queries import PreparedQuery
from runs.evidence.gpus import HardwareMatch, match_hardware
from runs.records.shapes import AttestationRecord, RunRecord

_TEXT = ("type", "body", "body_html", "evidence_url", "observed_ns", "gpu", "environment_summary", "created_at")


def published_on(run_id: Any) -> models.QuerySet[Contribution]:
    return Contribution.objects.filter(case__run=run_id, published__isnull=False)


PUBLISHED = PreparedQuery(
    published_on,
    models.BigIntegerField(),
    {"uuid": "uuid", "author_name": "author__name", **{name: f"published__{name}" for name in _TEXT}},
)


def attestations_of(run: RunRecord) -> list[AttestationRecord]:
    return [attestation_record(row, row, run) for row in PUBLISHED.rows(run.row_id)]


def attestation_record(contribution: Contribution, text: Revision, run: RunRecord) -> AttestationRecord:
    """One text of an attestation, set against its run."""
    return AttestationRecord(
        id=contribution.uuid,
        type=text.type,
        body=text.body,
        body_html=text.body_html,
        evidence_url=text.evidence_url or None,
        observed_ns=text.observed_ns,
        ratio=text.observed_ns / run.published_ns if text.observed_ns and run.published_ns else None,
        gpu=text.gpu or None,
        hardware_match=match_hardware(text.gpu, run.hardware.name),
        environment_summary=text.environment_summary or None,
        author=contribution.author_name or DELETED_MEMBER,
        at=text.created_at,
    )


def summary(attestations: Sequence[AttestationRecord]) -> str:
    """Such as `3 reproduced on the same GPU, 1 could not`."""
    places = {HardwareMatch.SAME: "on the same GPU", HardwareMatch.NOT_STATED: "on a GPU not stated"}
    reproduced = Counter(
        places.get(item.hardware_match, "on other hardware")
        for item in attestations
        if item.type == AttestationType.REPRODUCED
    )
    types = Counter(item.type for item in attestations)
    notes = types[AttestationType.ENVIRONMENT_NOTE]
    counts = [
        *(
            (reproduced[place], f"reproduced {place}")
            for place in ("on the same GPU", "on other hardware", "on a GPU not stated")
        ),
        (types[AttestationType.COULD_NOT_REPRODUCE], "could not" if reproduced else "could not reproduce it"),
        (types[AttestationType.REGRESSION_OBSERVED], "saw a regression"),
        (notes, f"environment note{'s' * (notes != 1)}"),
    ]
    return ", ".join(f"{count} {words}" for count, words in counts if count)
