"""Cautions: the corrections, warnings and advisories that must accompany a run's figure wherever it is shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models.functions import Coalesce

from runs.evidence.checks import Observation, decisive_warnings
from runs.evidence.doubts import Doubt, doubts_about
from runs.importers.facts import PointFacts, RunFacts
from runs.importers.kernelbench.modes import is_baseline
from runs.importers.observations import flags_of
from runs.replies.values import AdvisoryRecord, Caution
from runs.site.models import Advisory, ComparisonGroup, Run

HEADER = "KernelIndex-Cautions"  # an HTTP header that lists the kinds of caution, for a file that cannot hold them
SOURCE_HAS_NEWER = "The source has newer figures."


Advisories = Mapping[str, list[AdvisoryRecord]]  # by the digest of a problem


def advisories_on(digests: Iterable[str]) -> defaultdict[str, list[AdvisoryRecord]]:
    """Return the shown advisories on these definitions, by definition digest."""
    wanted = set(digests)
    return shown_advisories(on__in=wanted) if wanted else defaultdict(list)


def shown_advisories(**filters: Any) -> defaultdict[str, list[AdvisoryRecord]]:
    """Return the shown advisories by definition digest, which a filter can name as `on`."""
    found = defaultdict(list)
    shown = Advisory.objects.annotate(on=Coalesce("operation__definitions__digest", "definition_digest"))
    columns = ("on", "text", "evidence", "evidence_url")
    for on, text, evidence, url in shown.filter(is_shown=True, **filters).order_by("pk").values_list(*columns):
        found[on].append(AdvisoryRecord(text=text, evidence=evidence, evidence_url=url or None))
    return found


def advisories_of(groups: Iterable[ComparisonGroup]) -> Advisories:
    """Return the shown advisories on these groups' problems, by definition digest."""
    return advisories_on(group.copy.definition_digest for group in groups if group.is_advised)


def cautions_of(run: Any, group: ComparisonGroup, advisories: Advisories) -> list[Caution]:
    """Return all of a run's cautions, corrections first. `run` is a `Run`, or a row with its columns."""
    facts = RunFacts.model_validate_json(run.facts)
    advised = advisories.get(group.copy.definition_digest, ())
    other_work = [Caution(kind="protocol", text=facts.other_work)] if facts.other_work else []
    seen = _observation(run, facts, group) if run.set_aside else None  # any warning would have set it aside
    return corrections_of(run) + other_work + remarks_on(seen, facts.point, advised)


def reason_to_set_aside(run: Run, facts: RunFacts, group: ComparisonGroup) -> str:
    """Return the run's first doubt other than a dispute, or "". This is the value for its `set_aside` column."""
    found_earlier = facts.point.set_aside if facts.point else None
    doubts = doubts_about(
        set_aside=Doubt.OTHER_WORK if facts.other_work else found_earlier,
        warnings=decisive_warnings(_observation(run, facts, group)),
        has_advisory=group.is_advised,
        is_baseline=group.is_advised and is_baseline(run.copy.implementation_slug),
    )
    return doubts[0].value if doubts else ""


def _observation(run: Any, facts: RunFacts, group: ComparisonGroup) -> Observation:
    about = group.copy
    return Observation(
        work=about.work,
        gpu=about.stated_gpu,
        gpu_count=about.gpu_count,
        ns=group.ranked_by.nanoseconds(run.value),
        teraflops=group.ranked_by.teraflops(run.value),
        figures_changed_on=facts.figures_changed_on,
        problem_changed_on=about.changed_on,
        flags=flags_of(facts, run.status),
    )


def corrections_of(run: Any) -> list[Caution]:
    """Return a caution for each of these that the run is: retracted, superseded, held, disputed."""
    is_superseded = run.replaced_by_id or run.superseded_by_id
    found = [
        ("retracted", run.retracted_at and (run.retraction_reason or "No reason was given.")),
        ("superseded", is_superseded and (run.replacement_reason or SOURCE_HAS_NEWER)),
        ("held", run.hold_reason),
        ("disputed", run.dispute_reason),
    ]
    return [Caution(kind=kind, text=text) for kind, text in found if text]


def remarks_on(
    seen: Observation | None, point: PointFacts | None, advisories: Iterable[AdvisoryRecord]
) -> list[Caution]:
    """Return the cautions that are not corrections of the run itself. With nothing `seen`, no check is made."""
    found = list(decisive_warnings(seen).items()) if seen else []
    if point:
        found += [("same_figure", text) for text in point.said_elsewhere]
        found += [("protocol", text) for text in point.caveats]
    found += [("advisory", item.text) for item in advisories]
    return [Caution(kind=kind, text=text) for kind, text in found]
