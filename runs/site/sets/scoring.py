"""A set's KernelBench scores: one entry for each system, machine, level and precision among its runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from runs.evidence.checks import DECISIVE, Result
from runs.evidence.ranking import RankCandidate
from runs.importers.kernelbench.index import INDEXED_LEVELS, find_problem, level_problems
from runs.importers.kernelbench.modes import COMPILED_SLUGS, EAGER, EAGER_SLUG, is_baseline
from runs.importers.kernelbench.precisions import PRECISIONS
from runs.importers.kernelbench.subjects import subject_of
from runs.manifests import digest_of
from runs.replies.values import CheckRecord
from runs.scoring.results import Baseline, LevelResults, ProblemResult
from runs.scoring.score import score
from runs.site.catalog.cautions import advisories_on
from runs.site.sets.collected import CollectedRun
from runs.site.sets.entry_records import ProblemRow, ScoredEntry, entry_record

Samples = Mapping[int, Mapping[int, CollectedRun]]  # by problem, and by sample


class Setup(NamedTuple):
    """What an entry and its baselines must have in common."""

    gpu_slug: str
    gpu: str
    level: int
    dtype: str
    source: str
    machine: str


class Scoring(NamedTuple):
    entry: ScoredEntry
    problems: list[ProblemRow]


@cache
def _precisions(level: int, number: int) -> dict[str, str]:
    """Return a problem's precisions by workload digest.

    The digest of a problem that was changed, or that only has the same name, is not among them.
    """
    key = level_problems(level).get(number) if level in INDEXED_LEVELS else None
    return (
        {subject_of(key, find_problem(key, None), one).workload.digest: one for one in PRECISIONS[::-1]} if key else {}
    )


def setup_and_problem(run: CollectedRun) -> tuple[Setup, int] | None:
    """Return a run's set-up and problem number, or None if it is not a timing of an unchanged KernelBench problem."""
    named = re.fullmatch("KernelBench level ([0-9]) #([0-9]{1,3})", run.operation_label or "")
    dtype = named and _precisions(int(named[1]), int(named[2])).get(run.workload_digest)
    if not (named and dtype) or (run.value is not None and run.unit != "ns"):
        return None
    return Setup(run.hardware_slug, run.hardware, int(named[1]), dtype, run.source or "", run.machine), int(named[2])


def score_entries(runs: Iterable[CollectedRun], seed: str) -> Iterator[Scoring]:
    """Yield the scored entries among the runs. `seed` goes into their ids.

    torch.compile is an entry only in a set-up that has no other system.
    """
    eager: defaultdict[Setup, dict[int, CollectedRun]] = defaultdict(dict)
    systems: defaultdict[Setup, dict[tuple[bool, str], dict[int, dict[int, CollectedRun]]]] = defaultdict(dict)
    # Of two runs of the same sample the later overwrites the earlier, so the one that still stands is sorted last.
    for run in sorted(runs, key=lambda run: (not run.is_taken_back, not run.ineligible_reasons, run.digest)):
        if found := setup_and_problem(run):
            (setup, number), named = found, re.fullmatch(r"(.*) \(sample ([0-9]{1,6})\)", run.implementation)
            if run.implementation_slug == EAGER_SLUG:
                eager[setup][number] = run
            else:
                system = run.implementation_slug.startswith(COMPILED_SLUGS), named[1] if named else run.implementation
                systems[setup].setdefault(system, {}).setdefault(number, {})[int(named[2]) if named else 0] = run
    for setup, own in sorted(systems.items()):
        has_kernels = not all(is_compiled for is_compiled, _ in own)
        for (is_compiled, name), samples in sorted(own.items()):
            if is_compiled and has_kernels:
                continue
            ids = {sample for tried in samples.values() for sample in tried}
            counts = {max(ids) + 1} | ({1} if 0 in ids else set())  # the best of all, and sample 0 alone
            for count in sorted(counts):
                yield _scored(digest_of([seed, *setup, name, count])[7:19], name, setup, count, samples, eager[setup])


def _scored(
    key: str, name: str, setup: Setup, count: int, samples: Samples, eager: Mapping[int, CollectedRun]
) -> Scoring:
    """Score one system by the best of its first `count` samples of each problem."""
    drawn = {number: [run for sample, run in tried.items() if sample < count] for number, tried in samples.items()}
    chosen = {number: min(runs, key=_sample_order) for number, runs in drawn.items() if runs}
    results, baselines = LevelResults(setup.level), LevelResults(setup.level)
    for number, run in chosen.items():
        baseline = eager.get(number)
        if baseline and baseline.comparison_key == run.comparison_key and not baseline.is_taken_back:
            baselines.timed[number] = _problem_result(baseline)
        if not run.is_taken_back:
            results.timed[number] = _problem_result(run)
    card = score(results, [Baseline(EAGER.title, False, "", baselines)], advisories_on)
    rows = []
    for problem in card.results:
        number = problem.number
        rows.append(ProblemRow.of(problem, card, chosen.get(number), eager.get(number), len(samples.get(number, ()))))
    has_baselines = any(run.value and not run.is_taken_back for run in eager.values())
    return Scoring(entry_record(card, rows, has_baselines, id=key, system=name, samples=count, **setup._asdict()), rows)


def _sample_order(run: CollectedRun) -> tuple[bool, bool, bool, float, str]:
    """Return a sort key that puts the best sample first: the fastest correct one that is not in doubt."""
    is_doubted = bool(_problem_result(run).doubts())
    return run.is_taken_back, run.status != "passed" or not run.value, is_doubted, run.value or 0, run.digest


def _problem_result(run: CollectedRun) -> ProblemResult:
    time = RankCandidate(run.digest, run.value, (run.range.low, run.range.high)) if run.value and run.range else None
    checks = [
        CheckRecord(id=one.kind, result=Result.WARNING, detail=one.text) for one in run.cautions if one.kind in DECISIVE
    ]
    dispute = next((one.text for one in run.cautions if one.kind in ("disputed", "held")), "")
    return ProblemResult(
        run.status, run.hardware, time, checks, dispute, is_baseline=is_baseline(run.implementation_slug)
    )
