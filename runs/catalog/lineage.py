"""A lineage is the runs with one source, machine and external id: one measurement, repeated over time."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from itertools import chain

from runs.catalog.batches import batches
from runs.importers.base import Entry
from runs.manifests import OperationSpec, WorkloadCase
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.models import Run

_json = json.JSONEncoder(sort_keys=True).encode


def _key(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def lineage_key(entry: Entry) -> str:
    """Empty for a run with no external id, which has no lineage."""
    external_id = entry.run.spec.external_id
    return _key(_json([entry.origin.source, entry.facts.machine, external_id])) if external_id else ""


def figures_key(entry: Entry) -> str:
    """Equal for the same figures of the same problem on the same GPU, whatever the commit, date or file."""
    run, work = entry.run.spec, _work(entry.subject.definition, entry.subject.workload)
    figures = run.model_dump(include={"status", "correctness", "timing", "measurements"}, exclude_none=True)
    native = run.source_native.metrics if run.source_native else None
    return _key(f"[{_json(figures)}, {_json(native)}, {work}, {_json(entry.environment.spec.hardware.exact_name)}]")


@lru_cache(maxsize=512)
def _work(definition: OperationSpec, workload: WorkloadCase) -> str:
    problem, sizes = definition.spec.as_json(), workload.spec.as_json()
    problem.get("reference", {}).get("artifact", {}).pop("uri", None)
    del sizes["operationSpecDigest"]
    return f"{_json(problem)}, {_json(sizes)}"


class Lineages:
    """What the catalogue holds for some lineages, kept up to date as a batch is added to them."""

    def __init__(self) -> None:
        self.loaded = {""}
        self.figures: set[tuple[str, str]] = set()
        self.heads: dict[str, str] = {}
        self.newest: defaultdict[str, datetime] = defaultdict(lambda: UNSTATED_MOMENT)
        self.successors: dict[str, str] = {}  # by digest, for the runs that this batch supersedes

    def load(self, keys: Iterable[str]) -> None:
        wanted = set(keys) - self.loaded
        self.loaded |= wanted
        columns = ("lineage_key", "figures_key", "digest", "observed_at", "superseded_by")
        found = (Run.objects.filter(lineage_key__in=some).values_list(*columns) for some in batches(wanted))
        for key, figures, digest, observed_at, superseded_by in chain.from_iterable(found):
            self.figures.add((key, figures))
            self.newest[key] = max(self.newest[key], observed_at)
            if superseded_by is None:  # a retracted head too, so that nothing older comes back
                self.heads[key] = digest

    def holds(self, key: str, figures: str) -> bool:
        return (key, figures) in self.figures

    def add(self, key: str, figures: str, entry: Entry) -> None:
        if not key:
            return
        self.figures.add((key, figures))
        if not entry.facts.machine:
            return
        new, observed, head = entry.run.digest, entry.run.spec.observed, self.heads.get(key)
        if head and UNSTATED_MOMENT != observed < self.newest[key]:
            self.successors[new] = head
            return
        if head:
            self.successors[head] = new
        self.heads[key], self.newest[key] = new, max(self.newest[key], observed)
