"""Ranks a point's timings as `publish` would, with what moderators and curators have said of them since."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple

from pydantic_core import from_json

from runs.evidence.checks import Observation
from runs.evidence.doubts import Doubt, doubts_about
from runs.evidence.ranking import Profile, Range, RankCandidate, Verdict, margin_range, rank_group
from runs.evidence.work import Work
from runs.replies.values import AdvisoryRecord, Caution
from runs.site.catalog.cautions import Advisories, corrections_of, remarks_on, shown_advisories
from runs.site.catalog.summaries import COLUMNS
from runs.site.models import Run, Source, Survey
from runs.site.models.runs import why_unranked
from runs.site.sources.base import SurveySource
from runs.site.sources.curated import survey_sources
from runs.site.surveys.kernels import Kernel
from runs.site.surveys.rows import points_in
from runs.site.surveys.shares import row_key
from runs.site.surveys.tables import TABLES, Table, Workload
from runs.site.surveys.timings import TimingRow, external_id, key_of, point_facts, subject_of, timing_named


def without_snapshot(timing_id: str) -> str:
    """Return the part of an external id that the same timing has in every snapshot."""
    table, _, rest = timing_id.partition("/")
    return f"{table}/{rest.partition('/')[2]}"


class SurveyCorrections:
    """The timings that are retracted, superseded, held or disputed. Only a stored one can be, so they are few."""

    def __init__(self) -> None:
        self.by_time: dict[int, dict[str, Any]] = defaultdict(dict)  # runs, by time in ns and by external id
        # As ids, and unordered: given a join, PostgreSQL expects a source of the average size, and reads every run.
        sources = list(Source.objects.filter(slug__in=survey_sources()).values_list("pk", flat=True))
        runs = Run.objects.filter(source__in=sources).corrected().values_list(*COLUMNS, "canonical", named=True)
        for run in sorted(runs, key=lambda run: run.id):
            native = from_json(run.canonical)["spec"].get("sourceNative", {})
            self.by_time[int(run.value or 0)][native.get("externalId", "")] = run

    @cached_property
    def advisories(self) -> Advisories:
        return shown_advisories()

    def advisories_of(self, source: SurveySource, table: Table, workload: Workload) -> list[AdvisoryRecord]:
        return self.advisories.get(_definition_digest(source, table.name, workload[: len(table.types)]), [])

    def has_figure(self, table: Table, system: str, row: TimingRow) -> bool:
        """Return whether a timing's figure is corrected, in any snapshot."""
        named = "/".join((table.name, system, key_of(row.workload), *row.kernel))
        return named in map(without_snapshot, self.by_time.get(row.ns, ()))

    def applied_to(self, row: TimingRow, timing_id: str) -> TimingRow:
        """Return the row with the corrections that the same figure has in other snapshots."""
        said = tuple(
            f"In another snapshot it is {caution.kind}: {caution.text}"
            for other_id, run in self.by_time.get(row.ns, {}).items()
            if other_id != timing_id and without_snapshot(other_id) == without_snapshot(timing_id)
            for caution in corrections_of(run)
        )
        return row._replace(said_elsewhere=said)


class RankedRow(NamedTuple):
    row: TimingRow
    rank: int | None
    verdict: Verdict | None
    ineligible_reasons: list[str]


class SurveyRanker:
    """Ranks one survey's timings and gives their cautions. It caches what it reads, so make one for each request."""

    def __init__(self, survey: Survey, corrections: SurveyCorrections | None = None) -> None:
        self.survey, self.grid, self.table = survey, survey.grid, survey.table
        self.corrections = corrections or SurveyCorrections()

    def standings(self, rows: list[TimingRow]) -> list[RankedRow]:
        """Return a point's rows with their ranks: the ranked ones and then the others, each from the fastest."""
        reasons = [self.why_unranked(row) for row in rows]
        candidates = [self._candidate(number, row) for number, row in enumerate(rows) if not reasons[number]]
        placings = rank_group(candidates, Profile.SOURCE_NATIVE)
        ranked = [RankedRow(rows[int(number)], at.rank, at.verdict, []) for number, at in placings.items()]
        others = (RankedRow(row, None, None, why) for row, why in zip(rows, reasons, strict=True) if why)
        return ranked + sorted(others, key=lambda one: one.row.ns)

    def why_unranked(self, row: TimingRow) -> list[str]:
        """Return the reasons why a row is not ranked, or an empty list if it is."""
        if run := self._corrected_run(row):
            return why_unranked(run)
        set_aside = "" if row.is_refiled else row.set_aside
        if not set_aside and self.with_corrections(row).said_elsewhere:
            set_aside = Doubt.SAME_AS_CORRECTED
        doubts = doubts_about(set_aside=set_aside, has_advisory=bool(self.advisories(row.workload)))
        return [doubt.value for doubt in doubts[:1]]

    def cautions(self, row: TimingRow) -> list[Caution]:
        """Return a row's cautions, as its run's page gives them."""
        run, least = self._corrected_run(row), row.least(self.table)
        work = Work("", "", (), {}, [least.dtype] if least else [], least=least)
        # Only a row that is set aside can be faster than the hardware allows, so no other's time is checked.
        seen = Observation(work, self.survey.device, ns=row.ns) if row.set_aside else None
        address = f"{self.grid.address}/{key_of(row.workload)}"
        point = point_facts(
            self.grid.source,
            self.table,
            self.survey.device,
            self.with_corrections(row),
            address,
            self.survey.margin_percent,
        )
        return (corrections_of(run) if run else []) + remarks_on(seen, point, self.advisories(row.workload))

    def with_corrections(self, row: TimingRow) -> TimingRow:
        """Return the row with the corrections that the same figure has in other snapshots."""
        if row.ns not in self.corrections.by_time:
            return row
        return self.corrections.applied_to(row, external_id(self.grid, row))

    def kinds_of_correction(self) -> set[str]:
        """Return the kinds of correction made to this survey's figures, in any snapshot that has the same figure."""
        kinds = set()
        for workload, kernel, ns, run in self._corrected():
            rows = points_in(self.survey, self.table.named(workload)).get(workload, [])
            if any((row.kernel, row.ns) == (kernel, ns) for row in rows):
                kinds |= {caution.kind for caution in corrections_of(run)}
        return {str(kind) for kind in kinds}

    def advisories(self, workload: Workload) -> list[AdvisoryRecord]:
        return self.corrections.advisories_of(self.grid.source, self.table, workload)

    @cached_property
    def advised_types(self) -> list[str]:
        """Return the text columns, joined by commas, of this survey's workloads that have an advisory."""
        every = product(*(self.survey.values[name] for name in self.table.types))
        return [key_of(types) for types in every if self.advisories(types)]

    @cached_property
    def corrected_rows(self) -> list[str]:
        """Return the `row_key` of each figure of this table and GPU that is corrected, in any snapshot."""
        return [row_key(workload, kernel, ns) for workload, kernel, ns, _ in self._corrected()]

    def _corrected(self) -> Iterator[tuple[Workload, Kernel, int, Any]]:
        for ns, runs in self.corrections.by_time.items():
            for timing_id, run in runs.items():
                is_here = without_snapshot(timing_id).startswith(f"{self.table.name}/{self.survey.system}/")
                if is_here and (named := timing_named(timing_id)):
                    yield named[1], named[2], ns, run

    def _corrected_run(self, row: TimingRow) -> Any:
        """Return the row's stored run if that has been corrected, or else None."""
        if row.ns not in self.corrections.by_time:
            return None
        return self.corrections.by_time[row.ns].get(external_id(self.grid, row))

    def range_of(self, row: TimingRow) -> Range:
        """Return the range within which a row ties with another."""
        margin, times = self.survey.margin_percent, row.repeats or [row.ns]
        return (min(times), max(times)) if margin is None else margin_range(row.ns, margin, row.extra_ns)

    def _candidate(self, number: int, row: TimingRow) -> RankCandidate:
        implementation = None if self.grid.source.has_rivals else 0
        return RankCandidate(str(number), row.ns, self.range_of(row), implementation=implementation)


@lru_cache(maxsize=1024)
def _definition_digest(source: SurveySource, table_name: str, types: Workload) -> str:
    table = TABLES[table_name]
    return subject_of(source, table, (*types, *[1] * len(table.sizes))).definition.digest
