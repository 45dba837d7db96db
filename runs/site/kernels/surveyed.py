"""Picks a family's timings from among the surveys."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from runs.evidence.families.base import PLAIN, Computation, Family, Sizes
from runs.evidence.gpus import KnownGpu, only_variant
from runs.evidence.limits import limit_of
from runs.site.catalog.parts import gpu_slug
from runs.site.kernels.candidates import Described, Kind, SharedSize, Wanted
from runs.site.models import Survey
from runs.site.surveys.digests import digest_of_row
from runs.site.surveys.families import FAMILY_TABLES
from runs.site.surveys.judging import SurveyCorrections, SurveyRanker
from runs.site.surveys.parquet import select
from runs.site.surveys.rows import points_in
from runs.site.surveys.shares import BLOCKS, RowShare, ShareQuery, SurveyFile
from runs.site.surveys.tables import TYPES


@dataclass(frozen=True, eq=False)
class SurveyCandidate:
    ranker: SurveyRanker
    found: RowShare

    @cached_property
    def kind(self) -> Kind:
        return Kind(FAMILY_TABLES[self.ranker.table.name].timed_pass, PLAIN, self.found.dtype, self.found.bound)

    @property
    def gpu(self) -> KnownGpu:
        gpu = only_variant(self.ranker.survey.device)
        assert gpu, "only a known GPU's rows have a share"
        return gpu

    @property
    def share(self) -> float:
        return self.found.share

    @property
    def is_doubted(self) -> bool:
        return self.found.is_doubted

    @cached_property
    def work(self) -> Computation:
        table = self.ranker.table
        work = FAMILY_TABLES[table.name].computation(table.named(self.found.row.workload))
        assert work, "only a known type's rows have a share"
        return work

    @property
    def sizes(self) -> Sizes:
        return self.work.sizes

    @property
    def ns(self) -> float:
        return self.found.row.ns

    @property
    def has_blocks(self) -> bool:
        return BLOCKS in self.found.stated_type

    def describe(self) -> Described:
        ranker, row, limit = self.ranker, self.found.row, limit_of(self.work, self.gpu)
        assert limit
        return Described(
            digest=digest_of_row(ranker.grid, row),
            source=ranker.survey.source,
            kernel=ranker.grid.source.survey_kernel(ranker.table, row.workload, row.kernel),
            gpu=self.gpu,
            work=self.work,
            limit=limit,
            ns=row.ns,
            range=ranker.range_of(row._replace(extra_ns=0)),
            method=ranker.grid.source.how_timed(ranker.table.title),
            cautions=ranker.cautions(row),
            group=f"{ranker.grid.address}/{row.workload}",
            stated_type=str(row.workload[0]),
        )

    def ranks_at_point(self) -> dict[str, int | None]:
        """Return the rank of each timing of its point, by digest."""
        ranker, workload = self.ranker, self.found.row.workload
        rows = points_in(ranker.survey, ranker.table.named(workload))[workload]
        return {digest_of_row(ranker.grid, one.row): one.rank for one in ranker.standings(rows)}


class Surveyed:
    """The current public surveys of some families. It caches what it reads, so make one for each request."""

    def __init__(self, families: Sequence[Family], only: KnownGpu | None = None, *, best_only: bool = False) -> None:
        """With `best_only`, `leaders` may leave out all but each kind's best, which is much less to read."""
        self.best_only = best_only
        tables = [name for name, mapping in FAMILY_TABLES.items() if mapping.family in families]
        surveys = Survey.objects.with_leaders().current().public().filter(table_name__in=tables).defer("releases")
        if best_only:
            surveys = surveys.defer("leaders")
        if only:
            surveys = surveys.filter(gpu_slug=gpu_slug(only.exact_name))
        corrections = SurveyCorrections() if surveys else None
        self.rankers = [SurveyRanker(survey, corrections) for survey in surveys]

    def leaders(self, wanted: Wanted) -> list[SurveyCandidate]:
        """Return each implementation's best sound timing, and its best doubted one, for each GPU and kind."""
        rankers = list(self._fitting(wanted))
        # What a sync found holds until someone corrects a timing.
        as_synced = [] if wanted.sizes else [one for one in rankers if not (one.corrected_rows or one.advised_types)]
        stored = [
            SurveyCandidate(one, RowShare(*row))
            for one in as_synced
            for row in (one.survey.best if self.best_only else one.survey.leaders)
        ]
        if any(wanted.kind):
            stored = [one for one in stored if wanted.kind.allows(one.kind)]
        if wanted.detail:
            stored = [one for one in stored if wanted.detail in TYPES[one.found.stated_type].detail]
        others = [one for one in rankers if one not in as_synced]
        return stored + self._ask(others, wanted, ShareQuery.leaders)

    def along(self, wanted: Wanted, size: str) -> list[SurveyCandidate]:
        return self._ask(list(self._fitting(wanted)), wanted, lambda query: query.along(size))

    def nearest(self, wanted: Wanted, limit: int) -> list[SurveyCandidate]:
        anywhere = wanted.without(*wanted.sizes)
        return self._ask(list(self._fitting(wanted)), anywhere, lambda query: query.nearest(wanted.sizes, limit))

    def shared_sizes(self, wanted: Wanted, sides: Sequence[Sequence[KnownGpu]]) -> list[SharedSize]:
        """Return the sizes that were measured on both of two GPUs, both with block scales or both without."""
        parts, values = [], []
        for side, gpus in enumerate(sides):
            for _, query in self._queries(list(self._fitting(replace(wanted, gpus=tuple(gpus)))), wanted):
                sql, more = query.points()
                parts.append(f"SELECT *, {side} AS side FROM ({sql})")
                values += more
        if not parts:
            return []
        ratio = "min(ns) FILTER (side = 0) / min(ns) FILTER (side = 1) AS ratio"
        both = f"SELECT {ratio}, * EXCLUDE (ns, side) FROM ({' UNION ALL '.join(parts)}) GROUP BY ALL"
        found = select(f"FROM ({both}) WHERE ratio NOT NULL ORDER BY ALL", values)
        return [
            SharedSize(ratio, dict(zip(wanted.family.sizes, sizes, strict=True)), has_blocks)
            for ratio, has_blocks, *sizes in found
        ]

    def _fitting(self, wanted: Wanted) -> Iterator[SurveyRanker]:
        for ranker in self.rankers:
            mapping, survey = FAMILY_TABLES[ranker.table.name], ranker.survey
            if (
                mapping.family == wanted.family
                and wanted.kind.timed_pass in ("", mapping.timed_pass)
                and wanted.kind.variant in ("", PLAIN)
                and wanted.source in (None, survey.source.slug)
                and (not wanted.gpus or only_variant(survey.device) in wanted.gpus)
            ):
                yield ranker

    def _ask(
        self, rankers: list[SurveyRanker], wanted: Wanted, ask: Callable[[ShareQuery], list[RowShare]]
    ) -> list[SurveyCandidate]:
        queries = self._queries(rankers, wanted)
        return [SurveyCandidate(own[found.file], found) for own, query in queries for found in ask(query)]

    def _queries(self, rankers: list[SurveyRanker], wanted: Wanted) -> Iterator[tuple[list[SurveyRanker], ShareQuery]]:
        """Yield a query for each source's table, with the rankers of its files."""
        files: dict[tuple[str, str], dict[SurveyRanker, SurveyFile]] = defaultdict(dict)
        for ranker in rankers:
            survey = ranker.survey
            # Asking a file takes milliseconds, even if it has nothing. One with no leaders has no row with a limit.
            has_type = any(wanted.kind.dtype in ("", RowShare(*row).dtype) for row in survey.best)
            if has_type and FAMILY_TABLES[survey.table_name].may_have(survey.values, wanted.sizes):
                file = SurveyFile(survey.file.path, survey.device, ranker.corrected_rows, ranker.advised_types)
                files[survey.source.slug, survey.table_name][ranker] = file
        for (_, table), own in files.items():
            source, (*_, dtype, bound) = next(iter(own)).grid.source, wanted.kind
            mapping, listed = FAMILY_TABLES[table], list(own.values())
            yield list(own), ShareQuery(source, mapping, listed, wanted.sizes, dtype, bound, wanted.detail)
