"""Ranks a point's timings as `publish` would, with what moderators and curators have said of them since."""

from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

from pydantic_core import from_json

from runs.evidence.checks import Observation
from runs.evidence.ranking import Contender, Profile, SetAside, Verdict, margin_range, rank_group
from runs.evidence.work import Work
from runs.importers.aiconfigurator.tables import Workload
from runs.importers.aiconfigurator.timings import Row, external_id, subject_of
from runs.models import Run, Source, Survey
from runs.models.runs import why_unranked
from runs.records.cautions import advisories_on, corrections_of, doubts_about
from runs.records.summaries import COLUMNS
from runs.records.values import AdvisoryRecord, Caution

Corrections = dict[int, list[tuple[str, Any]]]  # by time: the external id and the row of each corrected run


def corrections_in(source: Source) -> Corrections:
    """Only a timing that was stored can have one, so they are few."""
    found = defaultdict(list)
    for run in Run.objects.filter(source=source).corrected().values_list(*COLUMNS, "canonical", named=True):
        found[int(run.value or 0)].append((from_json(run.canonical)["spec"]["sourceNative"]["externalId"], run))
    return found


class Standing(NamedTuple):
    row: Row
    rank: int | None
    verdict: Verdict | None
    ineligible_reasons: list[str]


class Judge:
    """For one survey, and one request."""

    def __init__(self, survey: Survey, corrections: Corrections | None = None) -> None:
        self.survey, self.grid, self.table = survey, survey.grid, survey.table
        self.corrections = corrections_in(survey.source) if corrections is None else corrections
        self._advisories = cache(self._advisories_on)

    def standings(self, rows: list[Row]) -> list[Standing]:
        """The ranked ones first, and each lot from its fastest."""
        reasons = [self._reasons(row) for row in rows]
        contenders = [self._contender(number, row) for number, row in enumerate(rows) if not reasons[number]]
        placings = rank_group(contenders, Profile.SOURCE_NATIVE)
        ranked = [Standing(rows[int(number)], at.rank, at.verdict, []) for number, at in placings.items()]
        others = (Standing(row, None, None, why) for row, why in zip(rows, reasons, strict=True) if why)
        return ranked + sorted(others, key=lambda one: one.row.ns)

    def cautions(self, row: Row) -> list[Caution]:
        """As its run's page gives them, and those of the same figure in another snapshot."""
        found = []
        for run, is_own in self._corrected(row):
            elsewhere = "" if is_own else "That was said of the same figure in another snapshot: "
            found += [Caution(kind=one.kind, text=elsewhere + one.text) for one in corrections_of(run)]
        least = row.least(self.table)
        work = Work("", "", (), {}, [least.dtype] if least else [], least=least)
        seen = Observation(work, self.survey.device, ns=row.ns if row.set_aside else None)  # no other is under a floor
        return found + doubts_about(seen, row.caveats(self.table), self.advisories(row.workload))

    def is_doubted(self, row: Row) -> bool:
        return row.set_aside == SetAside.BEATS_HARDWARE or bool(self._corrected(row))

    def advisories(self, workload: Workload) -> list[AdvisoryRecord]:
        return self._advisories(workload[: len(self.table.types)])

    def _advisories_on(self, types: Workload) -> list[AdvisoryRecord]:
        digest = subject_of(self.table, (*types, *[1] * len(self.table.sizes))).definition.digest
        return advisories_on([digest])[digest]

    def _corrected(self, row: Row) -> list[tuple[Any, bool]]:
        """Its run and its twins in other snapshots, and whether each is its own."""
        if row.ns not in self.corrections:
            return []
        table, snapshot, rest = external_id(self.grid, row).split("/", 2)
        parts = ((stated.split("/", 2), run) for stated, run in self.corrections[row.ns])
        return [(run, stated[1] == snapshot) for stated, run in parts if stated[::2] == [table, rest]]

    def _reasons(self, row: Row) -> list[str]:
        own = (why_unranked(run) for run, is_own in self._corrected(row) if is_own)
        return next(own, [row.set_aside] if row.set_aside else [])

    def _contender(self, number: int, row: Row) -> Contender:
        margin, times = self.survey.margin_percent, row.repeats or [row.ns]
        ends = (min(times), max(times)) if margin is None else margin_range(row.ns, margin)
        return Contender(str(number), row.ns, ends)
