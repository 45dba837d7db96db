"""What has to be said wherever a run's figure is shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models.functions import Coalesce

from runs.evidence.checks import Observation, decisive_warnings
from runs.importers.facts import RunFacts
from runs.models import Advisory, ComparisonGroup
from runs.records.observations import flags_of
from runs.records.values import AdvisoryRecord, Caution

HEADER = "KernelIndex-Cautions"  # names their kinds, for a file that cannot hold them
SOURCE_HAS_NEWER = "The source has newer figures."


Advisories = Mapping[str, list[AdvisoryRecord]]  # by the digest of a problem


def advisories_on(digests: Iterable[str]) -> defaultdict[str, list[AdvisoryRecord]]:
    found = defaultdict(list)
    if wanted := set(digests):
        shown = Advisory.objects.annotate(on=Coalesce("operation__definitions__digest", "definition_digest"))
        for row in shown.filter(on__in=wanted, is_shown=True).order_by("pk"):
            record = AdvisoryRecord(text=row.text, evidence=row.evidence, evidence_url=row.evidence_url or None)
            found[row.on].append(record)
    return found


def advisories_of(groups: Iterable[ComparisonGroup]) -> Advisories:
    return advisories_on(group.copy.definition_digest for group in groups if group.is_advised)


def cautions_of(run: Any, group: ComparisonGroup, advisories: Advisories) -> list[Caution]:
    """`run` is a `Run`, or a row with its columns."""
    about, facts = group.copy, RunFacts.model_validate_json(run.facts)
    seen = Observation(
        work=about.work,
        gpu=about.stated_gpu,
        gpu_count=about.gpu_count,
        ns=group.ranked_by.nanoseconds(run.value),
        teraflops=group.ranked_by.teraflops(run.value),
        figures_changed_on=facts.figures_changed_on,
        problem_changed_on=about.changed_on,
        flags=flags_of(facts, run.status),
    )
    advised = advisories.get(about.definition_digest, ())
    return corrections_of(run) + doubts_about(seen, facts.point.caveats if facts.point else (), advised)


def corrections_of(run: Any) -> list[Caution]:
    is_superseded = run.replaced_by_id or run.superseded_by_id
    found = [
        ("retracted", run.retracted_at and (run.retraction_reason or "No reason was given.")),
        ("superseded", is_superseded and (run.replacement_reason or SOURCE_HAS_NEWER)),
        ("held", run.hold_reason),
        ("disputed", run.dispute_reason),
    ]
    return [Caution(kind=kind, text=text) for kind, text in found if text]


def doubts_about(seen: Observation, caveats: Iterable[str], advisories: Iterable[AdvisoryRecord]) -> list[Caution]:
    found = [
        *decisive_warnings(seen).items(),
        *(("protocol", text) for text in caveats),
        *(("advisory", item.text) for item in advisories),
    ]
    return [Caution(kind=kind, text=text) for kind, text in found]
