"""What `kernelindex time` reports: each kernel as a site would see it, and a level's score."""

from collections.abc import Iterator, Sequence

from runs.evidence.checks import FLOORS, Result
from runs.evidence.quantities import quantity, significant
from runs.evidence.ranking import Verdict
from runs.harness.outcomes import Speedup
from runs.harness.sessions import Timed, TimingSession
from runs.importers import timed
from runs.importers.base import Batch, Entry, Notice, Skipped
from runs.importers.inputs import InputFile
from runs.importers.kernelbench.modes import COMPILED, EAGER
from runs.importers.kernelbench.subjects import ProblemName
from runs.manifests.faults import printable
from runs.replies.base import ApiModel
from runs.replies.scores import Score
from runs.replies.values import CheckRecord
from runs.scoring.results import Baseline, LevelResults, ProblemResult
from runs.scoring.score import score, shipped_advice

_CONSTANT = "It is right, and its output is the same for every input, so a speedup on this problem means little."


class OverBaseline(ApiModel):
    baseline_ns: int | None = None
    speedup: float | None = None
    interval: tuple[float, float] | None = None
    verdict: Verdict | None = None

    @classmethod
    def of(cls, speedup: Speedup | None, *, is_doubted: bool) -> "OverBaseline":
        if speedup and is_doubted and speedup.verdict is Verdict.AHEAD:
            speedup = speedup._replace(verdict=Verdict.IN_DOUBT)
        return cls(**speedup._asdict()) if speedup else cls()

    def line(self, title: str) -> Iterator[str]:
        """Yield the report's line for this baseline, or nothing if there is no speedup over it."""
        if self.baseline_ns and self.speedup and self.interval and self.verdict:
            ratio, verdict = significant(self.speedup), self.verdict.replace("_", " ")
            low, high = map(significant, self.interval)
            yield f"{title:<15}{quantity(self.baseline_ns):>9}   speedup {ratio}× (95%: {low} to {high}), {verdict}"


class KernelResult(OverBaseline):
    """Its own speedup is over eager."""

    name: str
    problem: str
    correct: bool
    status: str
    reason: str | None
    trick: str | None
    time_ns: int | None
    rounds: int
    compiled: OverBaseline | None
    floors: list[CheckRecord]
    notes: list[str]

    def text(self) -> str:
        if self.time_ns:
            lines = [f"{'kernel':<15}{quantity(self.time_ns):>9}   median of {self.rounds} rounds"]
            lines += [*self.line("eager"), *(self.compiled.line("torch.compile") if self.compiled else ())]
            known = [floor for floor in self.floors if floor.result is not Result.CANNOT_TELL]
            lines += [f"{'Under a floor' if one.is_decisive else 'Floor'}: {one.detail}" for one in known]
            if not known:
                lines.append(f"No floor is known. {' '.join(floor.detail for floor in self.floors)}")
        else:
            lines = [str(self.reason)]
        state = "correct" if self.correct else "not checked" if self.status == "invalid_reference" else "WRONG"
        return "\n  ".join([printable(f"{self.name} against {self.problem}: {state}", 400), *lines, *self.notes])


def _entries(session: TimingSession, result: Timed) -> list[Entry | Skipped]:
    """Return the entries that a site would import from one result: the kernel's, then eager's and torch.compile's."""
    if not (bundle := session.bundle([result])).problems:
        return []
    file = InputFile.of("timed.json", bundle.as_bytes())
    return [item for item in timed.read(file, Batch([file])) if not isinstance(item, Notice)]


def kernel_result(session: TimingSession, result: Timed) -> KernelResult:
    """Return one kernel's report, with the floors, doubts and advisories that a site would add."""
    outcome, read = result.outcome, _entries(session, result)[:1]
    entries = [one for one in read if isinstance(one, Entry)]
    notes = list(outcome.notes)
    if outcome.is_constant:
        notes.append(_CONSTANT)
    notes += [f"A site would not take it: {one.reason}." for one in read if isinstance(one, Skipped)]
    advisories = shipped_advice(()).get(entries[0].subject.definition.digest, []) if entries else []
    is_doubted = outcome.is_constant or any(
        ProblemResult.of(one).doubts(has_advisory=bool(advisories)) for one in entries
    )
    return KernelResult(
        **dict(OverBaseline.of(outcome.over_eager, is_doubted=is_doubted)),
        **outcome.model_dump(include={"status", "reason", "trick"}),
        name=result.kernel_file.name,
        problem=result.kernel_file.reference.name,
        correct=outcome.correct,
        time_ns=outcome.time_ns,
        rounds=len(outcome.samples),
        compiled=OverBaseline.of(outcome.over_compiled, is_doubted=is_doubted) if outcome.compiled_samples else None,
        floors=[
            one for entry in entries for one in ProblemResult.of(entry).checks if one.id in FLOORS and outcome.correct
        ],
        notes=[*notes, *(f"Advisory: {one.text}" for one in advisories)],
    )


def level_scores(session: TimingSession, results: Sequence[Timed]) -> list[Score]:
    """Return a score for each system, level and precision. Only sample 0 counts, as in KernelBench."""
    scored: dict[tuple[str, int, str], dict[str, LevelResults]] = {}
    for result in results:
        kernel_file = result.kernel_file
        if kernel_file.reference.key and kernel_file.sample == 0:
            problem = ProblemName.of(kernel_file.reference.key)
            titles = ("own", EAGER.title, COMPILED.title)
            timings = scored.setdefault(
                (kernel_file.title, problem.level, kernel_file.dtype),
                {title: LevelResults(problem.level) for title in titles},
            )
            for title, entry in zip(titles, _entries(session, result), strict=False):
                if isinstance(entry, Entry):
                    timings[title].timed[problem.number] = ProblemResult.of(entry)
    return [score(timings.pop("own"), _baselines(timings), shipped_advice) for timings in scored.values()]


def _baselines(timings: dict[str, LevelResults]) -> list[Baseline]:
    return [
        Baseline(title, title != EAGER.title, f"{title}, timed in turns with each kernel", own)
        for title, own in timings.items()
        if own.timed or title == EAGER.title
    ]
