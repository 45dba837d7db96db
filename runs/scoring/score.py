"""Scores KernelBench results against baselines, for the page, the API and the command alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from runs.evidence.checks import LOWER_PRECISION
from runs.evidence.doubts import Doubt
from runs.evidence.gpus import KNOWN_GPUS, may_be_same, peaks_of, variants_of
from runs.evidence.quantities import Scale
from runs.evidence.ranking import Verdict, too_close_to_call
from runs.evidence.scores import THRESHOLDS, fast_p, geomean
from runs.importers.base import Subject
from runs.importers.kernelbench.advisories import shipped_advisories
from runs.importers.kernelbench.subjects import level_subjects
from runs.refusals import InvalidFields
from runs.replies.scores import DOUBT_LABELS, Against, BaselineScore, Figures, Score, ScoredProblem, Speedup, TakenOut
from runs.replies.values import AdvisoryRecord
from runs.scoring.results import UNSTATED_GPU, Baseline, LevelResults, ProblemResult
from runs.scoring.tables import with_tables

# From the digests of problems to their advisories.
AdvisoryLookup = Callable[[Iterable[str]], Mapping[str, list[AdvisoryRecord]]]
_TOO_CLOSE = "too close to call"


def shipped_advice(digests: Iterable[str]) -> dict[str, list[AdvisoryRecord]]:
    """Return all the advisories that ship with the package, ignoring `digests`. For scoring with no database."""
    return {digest: [AdvisoryRecord(**advisory._asdict())] for digest, advisory in shipped_advisories().items()}


def score(
    results: LevelResults, baselines: Sequence[Baseline], advise: AdvisoryLookup, *, whole_level: bool = True
) -> Score:
    """Score the results against an eager baseline, a compiled one, or both.

    With `whole_level`, problems that have no result count as missing. Without it, they are left out.
    """
    kinds: dict[Against, Baseline] = {
        "compiled" if baseline.is_compiled else "eager": baseline
        for baseline in sorted(baselines, key=lambda b: b.is_compiled)
    }
    if len(kinds) != len(baselines) or not kinds:
        message = "Give one eager baseline, one compiled one, or one of each. A compiled one has “compile” in its name."
        raise InvalidFields({"baseline": message})
    timed = {number: _with_floors(own, baselines) for number, own in results.timed.items()}
    results = replace(results, timed=timed)
    subjects = {n: subject for n, subject in level_subjects(results.level).items() if whole_level or n in results.timed}
    advisories = advise(subject.definition.digest for subject in subjects.values())
    problems = [
        _score_problem(number, subject, results, kinds, advisories.get(subject.definition.digest, []))
        for number, subject in subjects.items()
    ]
    labels: dict[Against, str] = {kind: baseline.name for kind, baseline in kinds.items()}
    if len(kinds) > 1:
        labels["best"] = "the faster of the two"
    against = {kind: _score_against(kind, label, problems) for kind, label in labels.items()}
    card = Score(
        **dict(next(iter(against.values()))),
        level=results.level,
        against=against,
        warnings=list(dict.fromkeys(_warnings(results, baselines, problems))),
        results=problems,
        citations=[baseline.citation for baseline in kinds.values()],
    )
    return with_tables(card)


def _with_floors(own: ProblemResult, baselines: Sequence[Baseline]) -> ProblemResult:
    """Return the result with floor checks from another GPU, if the peaks of its own are not known.

    With no GPU stated, use the baselines' GPU. Failing that, use the fastest known GPU, but only if the time is
    impossible even there.
    """
    if peaks_of(own.gpu):
        return own
    if own.gpu == UNSTATED_GPU and (gpu := _fastest_baseline_gpu(baselines)):
        return own.with_floors_of(gpu)
    on_the_fastest = own.with_floors_of(max(KNOWN_GPUS, key=_peak_rates))
    return on_the_fastest if Doubt.BEATS_HARDWARE in on_the_fastest.doubts() else own


def _fastest_baseline_gpu(baselines: Sequence[Baseline]) -> str | None:
    """Return the fastest of the baselines' GPUs whose peaks are known."""
    return max(
        (name for one in baselines for name in one.timings.gpus if peaks_of(name)), key=_peak_rates, default=None
    )


def _peak_rates(gpu: str) -> tuple[float, float]:
    """Return a GPU's peak bandwidth and arithmetic, as a sort key. The highest gives the most lenient floors."""
    known = peaks_of(gpu)
    return (known.gigabytes_per_second or 0, known.tensor_teraflops or 0) if known else (0, 0)


def _score_problem(
    number: int,
    subject: Subject,
    results: LevelResults,
    kinds: dict[Against, Baseline],
    advisories: list[AdvisoryRecord],
) -> ScoredProblem:
    own = results.timed.get(number)
    notes = [f"Not scored: {results.unusable[number]}."] if number in results.unusable else []
    speedups: dict[Against, Speedup] = {}
    if own and own.status == "passed" and not own.time:
        notes.append("It is correct but has no time, so it has no speedup.")
    if own:
        notes += [check.detail for check in own.checks if check.detail.endswith(LOWER_PRECISION)]
    if own and own.time:
        for kind, baseline in kinds.items():
            other = baseline.timings.timed.get(number)
            if other and (speedup := _speedup(own, other, has_advisory=bool(advisories))):
                speedups[kind] = speedup
                if speedup.verdict is Verdict.TOO_CLOSE and not 0.9 < speedup.speedup < 1.1 and other.time:
                    scale = Scale.of(own.time.value, "ns")
                    yours, theirs = scale.span(*own.time.range, 0), scale.span(*other.time.range, 0)
                    notes.append(f"Too noisy to call: your range is {yours}, and that of {baseline.name} {theirs}.")
                notes += [f"{baseline.name}: {check.detail}" for check in other.checks if check.is_decisive]
                if other.dispute:
                    notes.append(f"{baseline.name} is disputed: {other.dispute}")
            else:
                cause = baseline.timings.unusable.get(number, "its entry is null" if other else "its entry is missing")
                notes.append(f"No speedup over {baseline.name}: {cause}.")
    if len(kinds) > 1 and speedups:
        speedups["best"] = min(speedups.values(), key=lambda item: item.speedup)
    return ScoredProblem(
        number=number,
        name=subject.definition.title,
        status=own.status if own else "missing",
        observed_ns=own.time.value if own and own.time else None,
        speedups=speedups,
        notes=notes,
        checks=own.checks if own else [],
        advisories=advisories,
        disputed=bool(own and own.dispute),
    )


def _speedup(own: ProblemResult, baseline: ProblemResult, *, has_advisory: bool) -> Speedup | None:
    """Return the speedup over a baseline, with its verdict and doubts, or None if either has no time."""
    if not (own.time and baseline.time):
        return None
    # In milliseconds, as upstream divides, so that a ratio that lies on a threshold falls on the same side.
    speedup = (baseline.time.value / 1e6) / (own.time.value / 1e6)
    doubts = [DOUBT_LABELS[doubt] for doubt in own.doubts(has_advisory=has_advisory)]
    baseline_doubts = [f"its baseline is {DOUBT_LABELS[doubt]}" for doubt in baseline.doubts()]
    if UNSTATED_GPU not in (own.gpu, baseline.gpu) and not may_be_same(own.gpu, baseline.gpu):
        baseline_doubts.append("its baseline is from another GPU")
    is_close = too_close_to_call(own.time, baseline.time)
    if baseline_doubts or (doubts and speedup > 1 and not is_close):
        verdict = Verdict.IN_DOUBT
    elif is_close:
        verdict = Verdict.TOO_CLOSE
    else:
        verdict = Verdict.AHEAD if speedup > 1 else Verdict.BEHIND
    return Speedup(
        speedup=speedup,
        baseline_ns=baseline.time.value,
        verdict=verdict,
        doubts=doubts,
        baseline_doubts=baseline_doubts,
    )


def _score_against(kind: Against, label: str, problems: list[ScoredProblem]) -> BaselineScore:
    """Return the figures against one baseline, both as KernelBench counts them and strictly.

    The strict figures count a win that is too close to call as a tie, and leave out doubted speedups.
    """
    speedups, strict, taken_out, doubted_wins = [], [], [], 0
    for problem in problems:
        if (result := problem.speedups.get(kind)) is None:
            continue
        speedups.append(result.speedup)
        is_win = result.speedup > 1
        doubts = (result.doubts if is_win else []) + result.baseline_doubts
        is_tie = is_win and result.verdict is Verdict.TOO_CLOSE
        reasons = [_TOO_CLOSE, *doubts] if is_tie else doubts
        if reasons:
            taken_out.append(
                TakenOut(number=problem.number, name=problem.name, speedup=result.speedup, reasons=reasons)
            )
        if not doubts:
            strict.append(1 if is_tie else result.speedup)
        elif is_win and result.doubts:
            doubted_wins += 1
    correct = sum(problem.status == "passed" for problem in problems)
    return BaselineScore(
        **dict(_figures(speedups, len(problems), correct)),
        label=label,
        strict=_figures(strict, len(problems), correct - doubted_wins),
        taken_out=taken_out,
    )


def _figures(speedups: list[float], problems: int, correct: int) -> Figures:
    return Figures(
        problems=problems,
        correct=correct,
        geomean=geomean(speedups),
        fast_p={f"{p:g}": fast_p(speedups, problems, p) for p in THRESHOLDS},
        curve=[(step / 20, fast_p(speedups, problems, step / 20)) for step in range(41)],
    )


def _warnings(results: LevelResults, baselines: Sequence[Baseline], problems: list[ScoredProblem]) -> Iterator[str]:
    """Yield the warnings for a whole score. The same one may be yielded more than once."""
    for baseline in baselines:
        yours, theirs = (" and ".join(timings.gpus) for timings in (results, baseline.timings))
        if not (yours and theirs):
            silent = "baseline does" if yours else "results do"
            yield f"The {silent} not name a GPU, so the two may come from different ones."
        elif not all(may_be_same(one, other) for one in results.gpus for other in baseline.timings.gpus):
            consequence = "Such a ratio compares hardware as much as kernels, and is no win."
            yield f"The baseline came from another GPU: {theirs}, against your {yours}. {consequence}"
        elif any(len(variants_of(gpu)) > 1 for gpu in results.gpus):
            yield f"The baseline came from {theirs}, and your {yours} may be another variant of it."
        elif baseline.machine:
            yield f"The baseline came from another machine ({baseline.machine}). Time it on yours to be sure."
        for problem in problems:
            if problem.speedups and (timing := baseline.timings.timed.get(problem.number)) and timing.dispute:
                yield f"The baseline of #{problem.number}, {baseline.name}, is disputed: {timing.dispute}"
    is_unnamed = any(timing.gpu == UNSTATED_GPU and timing.time for timing in results.timed.values())
    if is_unnamed and (gpu := _fastest_baseline_gpu(baselines)):
        yield f"With no GPU named, the floors are those of {gpu}."
    for gpu in results.gpus:
        if not peaks_of(gpu):
            yield f"The peaks of {gpu} are not known, so a time is impossible only if it is so on any GPU."
        elif len(variants := variants_of(gpu)) > 1:
            names = " or ".join(name for name, known in KNOWN_GPUS.items() if known in variants)
            yield f"The floors of {gpu} are those of its fastest variant. Name yours: {names}."
    if len(problems) == 1 and not results.is_precision_known:  # only then are its floors shown
        yield "The precision is not stated, so the floors are those of 16-bit types."
    if numbers := [f"#{one.number}" for one in problems if any(note.endswith(LOWER_PRECISION) for note in one.notes)]:
        yield f"Above the fp32 peak, so part of the speedup is probably from lower precision: {', '.join(numbers)}."
    outdated = {
        number
        for baseline in baselines
        for number, timing in baseline.timings.timed.items()
        if any(check.id == "problem_changed" and check.is_decisive for check in timing.checks)
    }
    if numbers := [f"#{problem.number}" for problem in problems if problem.speedups and problem.number in outdated]:
        yield f"The baseline is older than the problem, so the speedup may be over other code: {', '.join(numbers)}."
    untimed = [problem for problem in problems if problem.status == "passed" and problem.observed_ns is None]
    timed = [problem for problem in problems if problem.observed_ns]
    unmatched = [problem for problem in timed if len(problem.speedups.keys() - {"best"}) < len(baselines)]
    for lacking, lack in ((untimed, "no time"), (unmatched, "a baseline that is null or missing")):
        if numbers := [f"#{problem.number}" for problem in lacking]:
            shown = ", ".join(numbers[:10]) + (f" and {len(numbers) - 10} more" if numbers[10:] else "")
            yield f"Correct, but with {lack}, and so with no speedup there: {shown}."
