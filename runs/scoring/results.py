"""What is scored, and what it is scored against."""

from dataclasses import dataclass, field, replace

from runs.evidence.checks import FLOORS, Observation, Result
from runs.evidence.doubts import Doubt, doubts_about
from runs.evidence.ranking import RankCandidate, value_range
from runs.importers.base import Entry
from runs.importers.observations import check_records, observation_of
from runs.manifests import primary_measurement
from runs.replies.values import CheckRecord

UNSTATED_GPU = "not stated"


@dataclass(frozen=True)
class ProblemResult:
    status: str
    gpu: str
    time: RankCandidate | None
    checks: list[CheckRecord]
    dispute: str = ""  # why it is disputed, if it is a published run
    seen: Observation | None = None  # what the checks were run on
    is_baseline: bool = False  # PyTorch ran the problem's own code

    def doubts(self, *, has_advisory: bool = False) -> list[Doubt]:
        return doubts_about(
            warnings=[check.id for check in self.checks if check.result is Result.WARNING],
            is_disputed=bool(self.dispute),
            has_advisory=has_advisory,
            is_baseline=self.is_baseline,
        )

    @classmethod
    def of(cls, entry: Entry) -> "ProblemResult":
        spec, time = entry.run.spec, None
        if primary := primary_measurement(spec):
            time = RankCandidate(entry.run.digest, primary.value, value_range(spec, primary, entry.facts.rounding_step))
        seen = observation_of(entry)
        return cls(spec.status, entry.environment.spec.hardware.exact_name, time, check_records(seen), seen=seen)

    def with_floors_of(self, gpu: str) -> "ProblemResult":
        """Return a copy whose floor checks are recomputed for that GPU."""
        floors = {check.id: check for check in check_records(replace(self.seen, gpu=gpu))} if self.seen else {}
        return replace(self, checks=[floors[one.id] if floors and one.id in FLOORS else one for one in self.checks])


@dataclass
class LevelResults:
    """The results for one KernelBench level, by problem number."""

    level: int
    timed: dict[int, ProblemResult] = field(default_factory=dict)
    unusable: dict[int, str] = field(default_factory=dict)  # why each could not be read
    is_precision_known: bool = True

    @property
    def gpus(self) -> list[str]:
        return sorted({timing.gpu for timing in self.timed.values() if timing.time} - {UNSTATED_GPU})


@dataclass(frozen=True)
class Baseline:
    name: str
    is_compiled: bool
    citation: str
    timings: LevelResults
    machine: str | None = None  # set only for a published baseline
