"""Estimates a model's time per token in one framework, from that framework's timings alone."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

from runs.evidence.gpus import KnownGpu, only_variant
from runs.evidence.limits import limit_of
from runs.site.serving.configurations import Configuration
from runs.site.serving.plans import Plan
from runs.site.serving.shapes import Pass, PlannedStep, SetUp, StandIn, Workload
from runs.site.surveys.families import computation_of
from runs.site.surveys.lookups import LAUNCH_NS, Lookups, Reading, TimingArray
from runs.site.surveys.timings import TimingRow

FRAMEWORKS = ("VLLM", "SGLang", "TRTLLM")
USABLE_MEMORY = 0.88  # frameworks keep the rest for activations and graphs
PREFILL_TOKENS = 8192  # in one pass, the usual default on a large GPU
ALLOWED_SHARE_OF_LIMIT = 0.7  # at which a kernel that nobody timed is taken to run
# As shares of an estimate: what it may allow for steps that nobody timed, and for one that only other frameworks did.
MAX_ALLOWANCES, MAX_OWN_ALLOWANCE = 0.4, 0.03


class System(NamedTuple):
    """A GPU, as a source has timed it."""

    name: str  # the source's short name
    device: str
    slug: str

    @property
    def gpu(self) -> KnownGpu | None:
        return only_variant(self.device)

    @property
    def usual_name(self) -> str:
        return self.gpu.usual_name if self.gpu else self.device


class Load(NamedTuple):
    """The requests in flight. With a `prompt` they come and go; without, all of them are at `context`."""

    batch: int
    context: int
    prompt: int = 0
    output: int = 0
    is_prefill: bool = False  # then it is one pass over `batch` prompts of `context` tokens

    @classmethod
    def of_requests(cls, batch: int, prompt: int, output: int) -> "Load":
        return cls(batch, prompt + (output + 1) // 2, prompt, output)

    @property
    def longest(self) -> int:
        return max(self.context, self.prompt + self.output)


class StepTime(NamedTuple):
    step: PlannedStep
    ns: float | None  # for each time that it runs
    workload: Workload | None = None  # these three are None for an allowance
    array: TimingArray | None = None
    reading: Reading | None = None
    note: str = ""  # how the workload's work differs from the step's

    @property
    def total_ns(self) -> float:
        return (self.ns or 0) * self.step.count

    @property
    def rows(self) -> list[TimingRow]:
        """Return the timings that it rests on."""
        return list(map(self.array.row, self.reading.cells)) if self.array and self.reading else []


class PassTime(NamedTuple):
    steps: list[StepTime]
    small_ns: float  # norms, RoPE, activations and the like, in all
    ns: float  # of those and of each step that has a time


def time_step(lookups: Lookups, system: System, framework: str, step: PlannedStep) -> StepTime:
    """Return a step's time from the framework's timings. Failing those, allow it a time from its least work."""
    for workloads, note in (StandIn(step.workloads), *step.stand_ins) if step.table else ():
        found = []
        for workload in workloads:
            array = lookups.array(step.table or "", system.name, framework, workload)
            if array and (reading := array.read(workload)):
                found.append(StepTime(step, reading.ns, workload, array, reading, note))
        if found:
            return min(found, key=lambda one: one.total_ns)
    # A table of experts or products that lacks a type or a shape may mean that the framework cannot run it.
    may_allow = step.table and step.table not in ("gemm", "moe", "custom_allreduce")
    limit = limit_of(
        step.least or (computation_of(step.table or "", step.workloads[0]) if may_allow else None), system.gpu
    )
    return StepTime(step, limit and LAUNCH_NS + limit.ns / ALLOWED_SHARE_OF_LIMIT)


def time_pass(lookups: Lookups, system: System, framework: str, plan: Plan) -> PassTime:
    config, bandwidth = plan.config, system.gpu and system.gpu.gigabytes_per_second
    moved = 4 * plan.load.tokens * config.hidden_size  # each reads and writes every token's vector, in bf16
    each = LAUNCH_NS + (moved / bandwidth / ALLOWED_SHARE_OF_LIMIT if bandwidth else 0)
    steps = [time_step(lookups, system, framework, step) for step in plan.steps]
    small_ns = each * plan.small_kernels
    return PassTime(steps, small_ns, small_ns + sum(one.total_ns for one in steps))


class Deployment:
    """A model on some GPUs of one kind, under a load. Its members raise UnusableConfiguration."""

    def __init__(self, lookups: Lookups, config: Configuration, system: System, setup: SetUp, load: Load) -> None:
        self.lookups, self.config, self.system, self.setup, self.load = lookups, config, system, setup, load
        self._passes: dict[tuple[str, Plan], PassTime] = {}
        self._missing: dict[str, list[str]] = {}

    def changed(self, **setup: Any) -> "Deployment":
        return Deployment(self.lookups, self.config, self.system, self.setup._replace(**setup), self.load)

    def checked(self) -> Self:
        """Return it, having raised UnusableConfiguration if its GPUs cannot share the model."""
        self._whole_batch.steps  # noqa: B018
        return self

    @property
    def gpus(self) -> str:
        return f"one {self.system.usual_name}" if self.setup.tp == 1 else f"{self.setup.tp} × {self.system.usual_name}"

    @cached_property
    def _whole_batch(self) -> Plan:
        return Plan(self.config, self.setup, Pass(not self.load.is_prefill, self.load.batch, self.load.context))

    @cached_property
    def weights_bytes(self) -> int:
        return round(self._whole_batch.weights_bytes)

    @cached_property
    def cache_bytes(self) -> int:
        return round(self.load.batch * self._whole_batch.cache_bytes)

    @property
    def capacity_bytes(self) -> int | None:
        memory = self.system.gpu and self.system.gpu.memory_bytes
        return round(USABLE_MEMORY * memory) if memory else None

    @cached_property
    def requests_that_fit(self) -> int:
        if self.capacity_bytes is None or not self.cache_bytes:
            return self.load.batch
        room = max(self.capacity_bytes - self.weights_bytes, 0)
        return min(self.load.batch, room * self.load.batch // self.cache_bytes)

    @property
    def fits(self) -> bool:
        return self.requests_that_fit == self.load.batch

    @property
    def can_serve(self) -> bool:
        """Return whether it fits, or its requests can take turns."""
        return self.fits or bool(self.load.prompt and self.requests_that_fit)

    @property
    def in_flight(self) -> int:
        """Return how many requests share a step. Those that come and go wait until their cache fits."""
        return (self.load.prompt and self.requests_that_fit) or self.load.batch

    @cached_property
    def plan(self) -> Plan:
        """Return its decode step, or its prefill if that is the load."""
        if self.in_flight == self.load.batch:
            return self._whole_batch
        return Plan(self.config, self.setup, Pass(True, self.in_flight, self.load.context))

    @cached_property
    def prompt_plan(self) -> Plan:
        """Return the pass that prefills prompts. Short ones share a pass, and so one reading of the weights."""
        together = max(min(PREFILL_TOKENS // self.load.prompt, self.in_flight - 1), 1)
        return Plan(self.config, self.setup, Pass(False, together, self.load.prompt))

    def time(self, framework: str, plan: Plan) -> PassTime:
        if (framework, plan) not in self._passes:
            self._passes[framework, plan] = time_pass(self.lookups, self.system, framework, plan)
        return self._passes[framework, plan]

    @cached_property
    def plans(self) -> dict[Plan, float]:
        """Return its passes, with how many of each a request waits for, for each of its tokens."""
        if not self.load.prompt or self.in_flight == 1:
            return {self.plan: 1}
        prefills = (self.in_flight - 1) / self.prompt_plan.load.batch / self.load.output
        return {self.plan: 1, self.prompt_plan: prefills}

    def ns(self, framework: str) -> float | None:
        """Return the time of its pass with its share of the other requests' prefills, unless a step is missing."""
        return None if self.missing(framework) else self._sum(framework)

    def missing(self, framework: str) -> list[str]:
        """Return the steps for want of whose timings a framework has no estimate.

        An allowance is hopeful, so it must not be large enough to put a framework ahead of one that was timed.
        """
        if framework not in self._missing:
            total, lacking, allowed = self._sum(framework), [], {}
            for plan, times in self.plans.items():
                for place, one in enumerate(self.time(framework, plan).steps):
                    if one.reading:
                        continue
                    name = one.step.name if plan is self.plan else f"{one.step.name} in prefill"
                    allowed[name] = times * one.total_ns / total
                    is_timed = any(self.time(other, plan).steps[place].reading for other in FRAMEWORKS)
                    if one.ns is None or (is_timed and allowed[name] > MAX_OWN_ALLOWANCE):
                        lacking.append(name)
            if not lacking and sum(allowed.values()) > MAX_ALLOWANCES:
                lacking = [max(allowed, key=allowed.__getitem__)]
            self._missing[framework] = [
                name for name in lacking if name.removesuffix(" in prefill") not in set(lacking) - {name}
            ]
        return self._missing[framework]

    def _sum(self, framework: str) -> float:
        return sum(times * self.time(framework, plan).ns for plan, times in self.plans.items())

    def split(self, framework: str | None) -> str:
        """Return how a framework's estimate shares out the experts."""
        timed = self.time(framework, self.plan).steps if framework else ()
        by_expert = any(one.workload and one.workload.get("moe_ep_size", 1) != 1 for one in timed)
        return self.setup.split or ("expert" if by_expert else "tensor")

    @cached_property
    def best(self) -> str | None:
        """Return the framework with the lowest estimate, if any has one."""
        return self.best_among(FRAMEWORKS)

    def best_among(self, frameworks: Iterable[str]) -> str | None:
        return min(filter(self.ns, frameworks), key=lambda framework: self.ns(framework) or 0, default=None)
