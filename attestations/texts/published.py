"""Approved attestations: the only contributors' text that the public sees."""

from collections.abc import Iterable
from typing import Any

from django.db import models
from django.db.models.functions import Coalesce

from attestations.models import Contribution, ContributionText
from attestations.vocabulary import AttestationType
from kernelindex.accounts.members import DELETED_MEMBER
from runs.evidence.gpus import HardwareMatch, match_hardware
from runs.replies.run import AttestationRecord, RecentAttestation, RunRecord
from runs.text.wording import dotted


def published_on(run_id: int) -> models.QuerySet[Contribution]:
    return Contribution.objects.filter(case__run=run_id, published__isnull=False).select_related("published")


def attestations_of(run: RunRecord) -> list[AttestationRecord]:
    return records_of(published_on(run.row_id), run)


def attestation_counts(run_ids: list[int]) -> dict[int, int]:
    published = Contribution.objects.filter(case__run__in=run_ids, published__isnull=False)
    return dict(published.values_list("case__run").annotate(models.Count("pk")))


def records_of(items: Iterable[Contribution], run: RunRecord) -> list[AttestationRecord]:
    return [attestation_record(item, item.published, run) for item in items if item.published]


def recent_attestations(count: int) -> list[RecentAttestation]:
    shown = Contribution.objects.filter(published__isnull=False, case__run__source__may_redistribute=True)
    newest = shown.select_related("published", "case__run__source", "case__run__group").order_by("-published")
    newest = newest.only(
        *("uuid", "published__type", "published__byline", "published__created_at", "case__run__uuid"),
        *("case__run__about", "case__run__group__about", "case__run__group__timed_pass"),
        "case__run__source__may_redistribute",
    )
    return [
        RecentAttestation(
            id=item.uuid,
            run_id=item.case.run.uuid,
            run=item.case.run.public_title,
            type=item.published.type,
            author=item.published.byline or DELETED_MEMBER,
            at=item.published.created_at,
        )
        for item in newest[:count]
        if item.published and item.case.run
    ]


def attestation_record(contribution: Contribution, text: ContributionText, run: RunRecord) -> AttestationRecord:
    """Return one text of an attestation, with its time and GPU compared with the run's."""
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


def attestation_text(item: AttestationRecord) -> dict[str, Any]:
    """Return the context for `attestations/texts/text.html`."""
    return dict(item) | {
        "type": AttestationType(item.type).label,
        "byline": dotted([item.author, item.at.date().isoformat()]),
    }


def summary(run: RunRecord) -> str:
    """Return a tally such as "3 reproduced on the same GPU, 1 could not". An account counts once in each figure."""
    account = Coalesce("author", "former_author", -models.F("pk"), output_field=models.BigIntegerField())
    said = published_on(run.row_id).values_list("published__type", "published__gpu", account)
    matches = {gpu: match_hardware(gpu, run.hardware.name) for gpu in {row[1] for row in said}}

    def people(kind: AttestationType, match: HardwareMatch | None = None) -> int:
        return len({who for topic, gpu, who in said if topic == kind and match in (None, matches[gpu])})

    counts = [(people(AttestationType.REPRODUCED, match), f"reproduced {place}") for match, place in _PLACES.items()]
    failed = "could not" if people(AttestationType.REPRODUCED) else "could not reproduce it"
    counts += [
        (people(AttestationType.COULD_NOT_REPRODUCE), failed),
        (people(AttestationType.REGRESSION_OBSERVED), "saw a regression"),
        (people(AttestationType.ENVIRONMENT_NOTE), "left a note"),
    ]
    return ", ".join(f"{count} {words}" for count, words in counts if count)
