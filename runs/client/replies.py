"""The fields of the API's replies that programs most often read. Any others are kept, under their own names."""

from uuid import UUID

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, extra="allow", defer_build=True)


class Problem(Reply):
    code: str = ""
    detail: str = ""
    errors: dict[str, str] = {}

    @property
    def explained(self) -> str:
        fields = (f"{name}: {fault}" for name, fault in self.errors.items() if fault not in self.detail)
        return " ".join([self.detail, *fields])


class Me(Reply):
    scopes: list[str]


class Skip(Reply):
    where: str
    reason: str


class Counts(Reply):
    created: int
    unchanged: int
    skipped: list[Skip]
    skipped_count: int


class Preview(Reply):
    notices: list[str]
    held: list[str]
    report: Counts


class Submission(Reply):
    id: UUID
    stage: str
    faults: list[str]
    case_id: int | None
    case_state: str | None = None
    preview: Preview | None = None

    @property
    def is_at_work(self) -> bool:
        return self.stage == "reading" or (self.stage, self.case_state) == ("filed", "approved")


class Definition(Reply):
    reference_code: str | None


class Operation(Reply):
    definitions: list[Definition]


class Link(Reply):
    name: str
    slug: str


class Caution(Reply):
    kind: str
    text: str

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ').capitalize()}: {self.text}"


class ListedRun(Reply):
    """A run in any list. Quote its `cautions` with its figure."""

    id: UUID
    digest: str
    implementation: str
    value: float | None
    unit: str
    rank: int | None
    verdict: str | None
    evidence: str
    cautions: list[Caution]


class Group(Reply):
    url: str
    operation: Link
    hardware: Link
    setup: str
    timed_pass: str | None
    workload: str
    size: int
    verdict: str | None
    leaders: list[ListedRun]
    in_doubt: list[ListedRun] = []

    @property
    def place(self) -> str:
        return " · ".join(filter(None, [self.hardware.name, self.setup, self.timed_pass]))


class NearGroup(Reply):
    differs: str
    group: Group


class Timing(Reply):
    id: UUID
    release: str
    kernel: str
    time_ns: int
    rank: int | None
    verdict: str | None
    cautions: list[str]


class Point(Reply):
    url: str
    label: str
    timings: list[Timing]


class Neighbour(Reply):
    cautions: list[str]


class Estimate(Reply):
    release: str
    estimate_ns: int | None
    neighbours: list[Neighbour]


class Step(Reply):
    name: str
    label: str
    point_url: str | None
    survey_url: str | None
    timings: list[Timing]
    estimate_ns: int | None
    estimates: list[Estimate]
    missing: str | None


class Model(Reply):
    name: str
    gpu: Link
    serving: dict[str, str | int | None]
    why_not: str | None
    notes: list[str]
    steps: list[Step]
    total_ns: int | None
    is_estimate: bool


class Lead(Reply):
    kind: str
    name: str
    url: str
    point: Point | None = None
    nearest: list[Point] = []
    model: Model | None = None


class Search(Reply):
    go_to: str | None
    faults: list[str]
    ignored: list[str] = []
    answer: str | None = None
    suggestion: str | None
    leads: list[Lead] = []
    total: int
    groups: list[Group]
    nearest: list[NearGroup]


class Primary(Reply):
    statistic: str
    value: float
    unit: str


class Identity(Reply):
    id: UUID
    digest: str
    status: str


class Cohort(Reply):
    rank: int | None
    size: int
    verdict: str | None
    ineligible_reasons: list[str]


class Workload(Reply):
    label: str


class Artifact(Reply):
    role: str
    uri: str | None
    availability: str


class Run(Reply):
    run: Identity
    operation: Link
    implementation: Link
    hardware: Link
    timed_pass: str | None
    workload: Workload
    primary: Primary | None
    cohort: Cohort
    evidence: str
    cautions: list[Caution]
    artifacts: list[Artifact]
    timeable: bool
    unchecked: bool = False


class ComparedRun(ListedRun):
    ratio: float | None


class Comparison(Reply):
    comparable: bool
    summary: str
    runs: list[ComparedRun]


class Baseline(Reply):
    id: str
    label: str


class Baselines(Reply):
    baselines: list[Baseline]


class Speedup(Reply):
    speedup: float
    baseline_ns: float
    verdict: str


class Check(Reply):
    result: str
    detail: str


class Advisory(Reply):
    text: str


class ScoredProblem(Reply):
    name: str
    speedups: dict[str, Speedup]
    notes: list[str]
    checks: list[Check]
    advisories: list[Advisory]


class Score(Reply):
    warnings: list[str]
    results: list[ScoredProblem]
