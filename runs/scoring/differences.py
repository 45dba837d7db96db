"""Two sets of results for the same work: what got slower or faster, by how much, and how surely."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self
from uuid import UUID

from pydantic import Field

from runs.evidence.metrics import Metric
from runs.evidence.quantities import significant
from runs.evidence.ranking import value_range
from runs.evidence.slowdowns import THRESHOLD_PERCENT, Shift, WorkloadChange, judge, spread_of
from runs.importers.base import Entry
from runs.importers.sizes import workload_label
from runs.manifests import comparison_key, digest_of, primary_measurement
from runs.replies.base import ApiModel
from runs.replies.values import Caution
from runs.text.tables import as_markdown, markdown_text
from runs.text.wording import dotted, spaced

ROWS_SHOWN = 50


class TimedWork(ApiModel):
    operation: str
    implementation: str
    workload: str
    gpu: str


class SuiteFigure(NamedTuple):
    """One workload's result, on one side of a comparison."""

    work: TimedWork
    status: str
    metric: Metric = Metric()
    ends: tuple[float, float, float] | None = None  # (value, low, high), if it passed and has a value
    group: str = ""  # the key of its comparison group
    # The rest are set only for a run in a project's series.
    run_id: UUID | None = None
    steps: Sequence[float] = ()  # the logarithms of its earlier ratios, from one revision to the next
    is_doubted: bool = False

    @classmethod
    def of(cls, entry: Entry) -> Self:
        subject, facts, spec = entry.subject, entry.facts, entry.run.spec
        sizes = workload_label(subject.workload.spec, subject.workload_facts)
        work = TimedWork(
            operation=subject.definition.title,
            implementation=entry.implementation.revision.title,
            workload=dotted([sizes, facts.timed_pass, facts.protocol_settings]),
            gpu=entry.environment.spec.hardware.exact_name,
        )
        if spec.status != "passed" or (primary := primary_measurement(spec)) is None or primary.value <= 0:
            return cls(work, spec.status)
        metric = Metric(primary.metric, primary.statistic, primary.unit)
        ends = primary.value, *value_range(spec, primary, facts.rounding_step)
        return cls(work, spec.status, metric, ends, comparison_key(spec, subject.workload.spec))


def work_key(entry: Entry, figure: SuiteFigure) -> str:
    """Return a key for what was timed, which stays the same when its code or software changes.

    A failure has no unit, so it counts as "ns" and gets the same key as a time.
    """
    return digest_of([entry.subject.workload.digest, *dict(figure.work).values(), figure.metric.unit or "ns"])[7:23]


def how_sure(confidence: float) -> str:
    """Format a confidence as a percentage, up to "over 99%"."""
    return "over 99%" if confidence > 0.99 else f"{confidence:.0%}"


class ChangedWork(TimedWork):
    series: str = Field(description="Tells apart what was timed, and in a project names its series.")
    ratio: float = Field(description="How many times as long the work now takes.")
    old: float
    new: float
    unit: str
    confidence: float = Field(description="One less the chance that noise explains it, over the whole suite.")
    stands_out: bool = Field(description="By itself, and not only along with the others.")
    old_run_id: UUID | None = None
    new_run_id: UUID | None = None
    cautions: list[Caution] = Field([], description="Of both runs, where they are published.")

    @property
    def name(self) -> str:
        return dotted([self.operation, self.implementation, self.workload, self.gpu])

    @property
    def cells(self) -> list[str]:
        figures = map(Metric(unit=self.unit).shown, (self.old, self.new))
        names = self.operation, self.implementation, dotted([self.workload, self.gpu])
        confidence = how_sure(self.confidence)
        if not self.stands_out:
            confidence += ", with the others"
        return [*names, *figures, f"{self.ratio - 1:+.1%}", confidence]


class BrokenWork(TimedWork):
    status: str


class SuiteDifference(ApiModel):
    slower: list[ChangedWork]
    faster: list[ChangedWork]
    failed: list[BrokenWork] = Field(description="They had a figure, and now fail. They count as removed.")
    unchanged: int
    added: int
    removed: int
    other_setup: int = Field(
        0, description="Timed with another statistic, or in a project another driver: not compared."
    )
    in_doubt: int = Field(0, description="In a project, where the site doubts either figure: not compared.")
    noise: float = Field(description="The change that nine in ten workloads stay under by chance.")

    @property
    def compared(self) -> int:
        return len(self.slower) + len(self.faster) + self.unchanged

    @property
    def verdict(self) -> str:
        if self.slower:
            verdict = "Slower"
        elif self.compared:
            verdict = "No slowdown"
        else:
            verdict = "Nothing to compare"
        if self.failed:
            verdict += f", and {len(self.failed):,} now failing"
        return verdict

    @property
    def summary(self) -> str:
        counts = [len(self.slower), len(self.faster), self.unchanged, self.added, self.removed]
        text = "{:,} slower, {:,} faster, {:,} unchanged, {:,} added, {:,} removed.".format(*counts)
        if self.other_setup:
            text += f" The set-up of {self.other_setup:,} changed, so they are not compared."
        if self.in_doubt:
            text += f" The figures of {self.in_doubt:,} are in doubt, so they are not compared."
        if self.compared:
            text += f" Chance moves a workload by up to about {significant(100 * self.noise)}%."
        return text

    @property
    def lists(self) -> list[tuple[str, list[ChangedWork], int]]:
        """Return (title, changes shown, number not shown) for the slower and the faster list, unless it is empty."""
        both = (("Slower", self.slower), ("Faster", self.faster))
        return [(title, changed[:ROWS_SHOWN], len(changed[ROWS_SHOWN:])) for title, changed in both if changed]

    @property
    def markdown(self) -> str:
        parts = [f"**{self.verdict}.** {self.summary}\n"]
        for title, changed, more in self.lists:
            heads = [title, "Implementation", "Workload", "Old", "New", "Time", "How sure"]
            parts.append(as_markdown([heads, *(one.cells for one in changed)]))
            if more:
                parts.append(f"And {more:,} more.\n")
            parts += (f"- {markdown_text(f'{one.name}. {caution}')}\n" for one in changed for caution in one.cautions)
        for one in self.failed[:ROWS_SHOWN]:
            named = markdown_text(dotted([one.operation, one.implementation, one.workload]))
            parts.append(f"- Now fails, with {spaced(one.status)}: {named}\n")
        return "\n".join(parts)


def figures_of(
    entries: Iterable[Entry], figure_of: Callable[[Entry], SuiteFigure] = SuiteFigure.of
) -> dict[str, SuiteFigure]:
    """Return the entries' figures by `work_key`. Where the same work was timed several times, keep the latest."""
    dated = []
    for entry in entries:
        figure = figure_of(entry)
        dated.append((entry.run.spec.observed, work_key(entry, figure), figure))
    return {key: figure for _, key, figure in sorted(dated, key=lambda row: row[0])}


def difference(
    old: Mapping[str, SuiteFigure], new: Mapping[str, SuiteFigure], threshold_percent: float = THRESHOLD_PERCENT
) -> SuiteDifference:
    """Compare two suites, each by `work_key`, and return what got slower, got faster or now fails."""
    timed = [
        (key, before.ends, after.ends)
        for key, after in new.items()
        if (before := old.get(key)) and before.ends and after.ends
    ]
    undoubted = [row for row in timed if not (old[row[0]].is_doubted or new[row[0]].is_doubted)]
    comparable = [
        (key, was, now)
        for key, was, now in undoubted
        if (old[key].metric, old[key].group) == (new[key].metric, new[key].group)
    ]
    pairs = [
        WorkloadChange(new[key].metric.cost(now[0], was[0]) or 1, spread_of(was, now), old[key].steps)
        for key, was, now in comparable
    ]
    judged = judge(pairs, threshold_percent)

    def changed(shift: Shift) -> ChangedWork:
        key, was, now = comparable[shift.place]
        return ChangedWork(
            **dict(new[key].work),
            series=key,
            ratio=shift.ratio,
            confidence=shift.confidence,
            stands_out=shift.is_alone,
            old=was[0],
            new=now[0],
            unit=new[key].metric.unit,
            old_run_id=old[key].run_id,
            new_run_id=new[key].run_id,
        )

    return SuiteDifference(
        slower=list(map(changed, judged.slower)),
        faster=list(map(changed, judged.faster)),
        failed=[
            BrokenWork(**dict(after.work), status=after.status)
            for key, after in new.items()
            if after.status != "passed" and key in old and old[key].ends
        ],
        unchanged=len(comparable) - len(judged.slower) - len(judged.faster),
        added=sum(bool(figure.ends) for figure in new.values()) - len(timed),
        removed=sum(bool(figure.ends) for figure in old.values()) - len(timed),
        other_setup=len(undoubted) - len(comparable),
        in_doubt=len(timed) - len(undoubted),
        noise=judged.noise,
    )
