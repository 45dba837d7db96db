"""A lineage is the runs with one source, machine and external id: one measurement, repeated over time."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

from runs.importers.base import Entry
from runs.importers.facts import RunFacts
from runs.manifests import OperationSpec, WorkloadCase
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.site.batches import batches
from runs.site.models import Run
from runs.site.models.copies import RunCopy

FARTHEST_ZONE = timedelta(hours=14)

_json = json.JSONEncoder(sort_keys=True).encode


def _key(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def lineage_key(entry: Entry) -> str:
    """Empty for a run with no external id, which has no lineage, and for a project's, which supersedes nothing."""
    external_id = None if entry.facts.revision else entry.run.spec.external_id
    return _key(_json([entry.origin.source, entry.facts.machine, external_id])) if external_id else ""


def figures_key(entry: Entry) -> str:
    """Equal for the same figures of the same problem on the same GPU, whatever the commit, date or file."""
    run, work = entry.run.spec, _work(entry.subject.definition, entry.subject.workload)
    figures = run.model_dump(include={"status", "correctness", "timing", "measurements"}, exclude_none=True)
    native = run.source_native.metrics if run.source_native else None
    if entry.facts.has_code and (code := entry.implementation.revision.spec.source):
        figures["code"] = code.content_digest
    return _key(f"[{_json(figures)}, {_json(native)}, {work}, {_json(entry.environment.spec.hardware.exact_name)}]")


@lru_cache(maxsize=512)
def _work(definition: OperationSpec, workload: WorkloadCase) -> str:
    problem, sizes = definition.spec.as_json(), workload.spec.as_json()
    problem.get("reference", {}).get("artifact", {}).pop("uri", None)
    del sizes["operationSpecDigest"]
    return f"{_json(problem)}, {_json(sizes)}"


class Member(NamedTuple):
    """A run in its lineage."""

    key: str
    digest: str
    observed: datetime
    clock: str = ""  # the digest of its file, if its timestamp names no zone

    @classmethod
    def of(cls, run: Run) -> "Member":
        return cls(run.lineage_key, run.digest, run.observed_at, _clock(run.facts, run.about))

    @classmethod
    def stated_by(cls, entry: Entry) -> "Member":
        clock = entry.origin.digest if entry.facts.is_local_time else ""
        return cls(lineage_key(entry), entry.run.digest, entry.run.spec.observed, clock)

    def is_before(self, other: "Member") -> bool:
        """By their dates, as far as those can tell."""
        doubt = timedelta() if self.clock == other.clock else FARTHEST_ZONE
        return self.observed != UNSTATED_MOMENT and other.observed - self.observed > doubt


def _clock(facts: str, about: str) -> str:
    return RunCopy.model_validate_json(about).file_digest if RunFacts.model_validate_json(facts).is_local_time else ""


class Lineages:
    """What the catalogue holds for some lineages, kept up to date as a batch is added to them."""

    def __init__(self) -> None:
        self.loaded = {""}
        self.figures: set[tuple[str, str]] = set()
        self.heads: dict[str, str] = {}
        self.newest: dict[str, Member] = {}
        self.successors: dict[str, str] = {}  # by digest, for the runs that this batch supersedes

    def load(self, keys: Iterable[str]) -> None:
        wanted = set(keys) - self.loaded
        self.loaded |= wanted
        columns = ("lineage_key", "figures_key", "digest", "observed_at", "superseded_by", "facts", "about")
        members = Run.objects.filter(take_back_reason="").values_list(*columns)
        found = (members.filter(lineage_key__in=some) for some in batches(wanted))
        for key, figures, digest, observed_at, superseded_by, facts, about in chain.from_iterable(found):
            self.figures.add((key, figures))
            self._note(Member(key, digest, observed_at, _clock(facts, about)))
            if superseded_by is None:  # one that a moderator retracted too, so that nothing older comes back
                self.heads[key] = digest

    def holds(self, key: str, figures: str) -> bool:
        return (key, figures) in self.figures

    def add(self, key: str, figures: str, entry: Entry) -> None:
        if key and not (entry.history and entry.history.take_back_reason):
            self.figures.add((key, figures))
            if entry.facts.machine:
                self.extend(Member.stated_by(entry))

    def extend(self, member: Member) -> None:
        key, new = member.key, member.digest
        head = self.heads.get(key)
        if head and member.is_before(self.newest[key]):
            self.successors[new] = head
            return
        if head:
            self.successors[head] = new
        self.heads[key] = new
        self._note(member)

    def _note(self, member: Member) -> None:
        self.newest[member.key] = max(self.newest.get(member.key, member), member, key=lambda one: one.observed)


def runs_in_lineages(keys: Iterable[str]) -> list[Run]:
    """In the order of their publication. A run on an unnamed machine supersedes nothing, and is left out."""
    found = (Run.objects.filter(lineage_key__in=some).defer("canonical") for some in batches(set(keys) - {""}))
    named = (run for run in chain.from_iterable(found) if RunFacts.model_validate_json(run.facts).machine)
    return sorted(named, key=lambda run: run.pk)


def successors_among(members: Iterable[Member]) -> dict[str, str]:
    """By digest, had only these been published, in this order."""
    lineages = Lineages()
    for member in members:
        lineages.extend(member)
    return lineages.successors
