"""A score of KernelBench results against baselines."""

from typing import Literal

from pydantic import Field

from runs.evidence.doubts import Doubt
from runs.evidence.ranking import Verdict
from runs.replies.base import ApiModel, Open
from runs.replies.values import AdvisoryRecord, CheckRecord, Number

Against = Literal["eager", "compiled", "best"]
DOUBT_LABELS = {
    Doubt.BEATS_HARDWARE: "under a floor",
    Doubt.FLAGGED: "flagged by the harness",
    Doubt.PROBLEM_CHANGED: "older than its problem",
    Doubt.ADVISORY: "on a problem with an advisory",
    Doubt.DISPUTED: "disputed",
}


class Speedup(ApiModel):
    speedup: float
    baseline_ns: Number
    verdict: Open[Verdict] = Field(description="`in_doubt`, where a doubt about either time leaves it open.")
    doubts: list[str] = Field([], description="About your time. With one, a speedup is no win.")
    baseline_doubts: list[str] = Field([], description="With one, the two cannot be compared.")

    @property
    def outcome(self) -> str:
        """Return the verdict in words, or "impossible" if the time is under a hardware floor."""
        return "impossible" if DOUBT_LABELS[Doubt.BEATS_HARDWARE] in self.doubts else self.verdict.replace("_", " ")


class ScoredProblem(ApiModel):
    number: int
    name: str
    status: str = Field(description="A run's status, or `missing`.")
    observed_ns: Number | None
    speedups: dict[Open[Against], Speedup]
    notes: list[str] = Field(description="Why a speedup is missing, or its baseline doubtful.")
    checks: list[CheckRecord]
    advisories: list[AdvisoryRecord]
    disputed: bool = False


class Figures(ApiModel):
    problems: int
    correct: int
    geomean: float | None
    fast_p: dict[str, float]
    curve: list[tuple[float, float]] = Field(description="fast_p from 0 to 2.")


class TakenOut(ApiModel):
    number: int
    name: str
    speedup: float
    reasons: list[str]


class BaselineScore(Figures):
    label: str
    strict: Figures = Field(description="With a win too close to call as a tie, and other doubtful wins as failures.")
    taken_out: list[TakenOut]


class Score(BaselineScore):
    """At the top, KernelBench's own figures against the eager baseline, or against the only one."""

    level: int
    against: dict[Open[Against], BaselineScore]
    warnings: list[str]
    results: list[ScoredProblem]
    citations: list[str]
    markdown: str = ""
    latex: str = ""


class PublishedBaseline(ApiModel):
    id: str
    label: str


class PublishedBaselines(ApiModel):
    baselines: list[PublishedBaseline]
