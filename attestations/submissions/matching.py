"""Pairs each run that a correction drops with the one that takes its place."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

from attestations.models import Change
from runs.evidence.dtypes import known_dtype
from runs.importers.base import Entry
from runs.importers.sizes import workload_label
from runs.manifests import primary_measurement
from runs.text.wording import dotted

# Indexes into the list that `traits_of` returns. The first five are names.
_NAMES = range(5)
# `_SIZES` is not stored: it is the workload without its types.
_IMPLEMENTATION, _WORKLOAD, _GPU, _DATE, _FIGURE, _SIZES = 0, 2, 3, 5, 6, 7
# Which traits may differ, the likeliest first. A run whose names changed is known only by its figure. One whose figure
# changed is known by its implementation, operation, sizes and pass, whatever its GPU and types.
_ROUNDS = [
    (),
    (_DATE,),
    (_FIGURE,),
    (_DATE, _FIGURE),
    *((*names, _DATE, _SIZES) for count in (1, 2, 3) for names in combinations(_NAMES, count)),
    (_GPU, _DATE, _FIGURE),
    (_WORKLOAD, _DATE, _FIGURE),
    (_GPU, _WORKLOAD, _DATE, _FIGURE),
]


def traits_of(entry: Entry) -> list[str]:
    """Return the values that runs are matched by.

    The machine and the source are left out, since they are the same throughout a submission.
    """
    subject, primary = entry.subject, primary_measurement(entry.run.spec)
    return [
        entry.implementation.revision.title,
        subject.definition.title,
        workload_label(subject.workload.spec, subject.workload_facts),
        entry.environment.spec.hardware.exact_name,
        entry.facts.timed_pass or "",
        entry.run.spec.observed.isoformat(),
        repr(primary.value) if primary else entry.run.spec.status,
    ]


def match_keys(run: Change) -> list[tuple[str, str]]:
    """Return the run's figure paired with its implementation, and with its workload.

    Two runs that share either pair are most likely one measurement.
    """
    return [(run.traits[_FIGURE], run.traits[name]) for name in (_IMPLEMENTATION, _WORKLOAD) if run.traits]


def successors_of(dropped: Iterable[Change], brought: Iterable[Change]) -> dict[str, str]:
    """Return {dropped run's digest: its successor's digest}.

    Where two would fit equally well neither is chosen, and the dropped run is retracted.
    """
    pairs: dict[str, str] = {}
    old, new = list(dropped), list(brought)
    for ignored in _ROUNDS:
        if not (old and new):
            break
        before, after = _unique_by_traits(old, ignored), _unique_by_traits(new, ignored)
        pairs |= {digest: after[traits] for traits, digest in before.items() if traits in after}
        taken = set(pairs.values())
        old, new = [run for run in old if run.digest not in pairs], [run for run in new if run.digest not in taken]
    return pairs


def _unique_by_traits(runs: list[Change], ignored: tuple[int, ...]) -> dict[tuple[str, ...], str]:
    """Return {traits: digest} for the runs whose traits, apart from the ignored ones, no other run shares."""
    alike = defaultdict(list)
    for run in runs:
        traits = [*run.traits, _without_types(run.traits[_WORKLOAD])] if run.traits else []
        alike[tuple(trait for place, trait in enumerate(traits) if place not in ignored)].append(run.digest)
    return {traits: digests[0] for traits, digests in alike.items() if len(digests) == 1}


def _without_types(workload: str) -> str:
    return dotted(part for part in workload.split(" · ") if not known_dtype(part))
