"""Says what a deployment's estimates come to: each framework's sum and its parts, and the page's first sentences."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from runs.evidence.families import FAMILIES
from runs.evidence.limits import limit_of
from runs.replies.efficiency import Efficiency
from runs.replies.serving import Accuracy, FrameworkEstimate, Memory, Part, lowest_estimate
from runs.site.catalog.addresses import family_path
from runs.site.serving.commands import command_for
from runs.site.serving.errors import framework_margin, is_useless
from runs.site.serving.estimates import FRAMEWORKS, Deployment, StepTime, System
from runs.site.serving.quantisation import has_hardware_for
from runs.site.surveys.families import computation_of
from runs.site.surveys.kernels import framework_name, version_order
from runs.site.surveys.timings import caveats_of
from runs.text.wording import in_words, percent, rough_time, roughly

_NEAR = 1.25  # estimates that are further apart are not called a tie, even where their error is as large
_ALLOWED = "Nobody timed it, so it is allowed 70% of the hardware’s limit."
_SMALL = "Norms, RoPE, activations and routers: {count:,} launches of 3 µs, and their bytes."


def why_no_estimate(deployment: Deployment, accuracy: Accuracy | None) -> str | None:
    if unstated := deployment.config.unstated:
        return f"Its configuration has no {' or '.join(unstated)}."
    if accuracy and is_useless(accuracy):
        return f"Estimates for {accuracy.of} are off by {percent(accuracy.median)} at the median, and of no use."
    if deployment.best:
        return None
    setup, gpu = deployment.setup, deployment.system.gpu
    if gpu and not has_hardware_for(gpu, setup.dtype):
        return f"The {gpu.usual_name} has no hardware for {setup.dtype}, and its emulation was not timed."
    fewest = min((deployment.missing(framework) for framework in FRAMEWORKS), key=len)
    where = f"on {deployment.gpus}, with {setup.dtype} weights and cache in {setup.cache}"
    return f"Nobody has published timings of every step {where}. Missing: {'; '.join(fewest)}."


def memory_of(deployment: Deployment) -> Memory:
    return Memory(
        weights_bytes=deployment.weights_bytes,
        cache_bytes=deployment.cache_bytes,
        capacity_bytes=deployment.capacity_bytes,
        fits=deployment.fits,
        requests_that_fit=deployment.requests_that_fit,
    )


def framework_estimates(
    deployment: Deployment, model: str | None, accuracy: Accuracy | None, *, has_total: bool
) -> list[FrameworkEstimate]:
    lowest = deployment.ns(deployment.best) if deployment.best else None
    found = []
    for framework in FRAMEWORKS:
        passed = deployment.time(framework, deployment.plan)
        versions = {row.kernel.version for one in passed.steps for row in one.rows}
        estimate = FrameworkEstimate(
            framework=framework.lower(),
            name=framework_name(framework),
            version=max(versions, key=version_order, default=""),
            missing=deployment.missing(framework),
        )
        if has_total and lowest and (ns := deployment.ns(framework)):
            if deployment.load.is_prefill:
                estimate.prefill_ns = round(ns)
            else:
                estimate.step_ns, estimate.token_ns = round(passed.ns), round(ns)
            estimate.is_behind = ns > lowest * (1 + framework_margin(accuracy))
            estimate.command = command_for(deployment, framework, model)
            estimate.parts = sorted(_parts(deployment, framework, ns), key=lambda part: -part.time_ns)
            estimate.cautions = _cautions(deployment, framework)
        found.append(estimate)
    return found


def _parts(deployment: Deployment, framework: str, total_ns: float) -> Iterator[Part]:
    def part(name: str, ns: float, basis: str | None = None) -> Part:
        return Part(name=name, time_ns=round(ns), share=ns / total_ns, basis=basis)

    passed = deployment.time(framework, deployment.plan)
    for one in passed.steps:
        basis = (one.note or None) if one.reading else _ALLOWED
        yield _described(part(one.step.name, one.total_ns, basis), deployment, one)
    yield part("Small kernels", passed.small_ns, _SMALL.format(count=deployment.plan.small_kernels))
    if (prefills := total_ns - passed.ns) > 0:
        plan = deployment.prompt_plan
        each = rough_time(deployment.time(framework, plan).ns / plan.load.batch)
        yield part(
            "Other requests’ prefills", prefills, f"About {each} for each prompt, shared over this one’s output."
        )


def _described(part: Part, deployment: Deployment, timed: StepTime) -> Part:
    """Add a step's kernel, its share of the limit and its family to its part."""
    if not (timed.array and timed.workload):
        return part
    table, row, system = timed.array.table, timed.rows[0], deployment.system
    part.kernel = deployment.lookups.source.survey_kernel(table, row.workload, row.kernel).title
    if (work := computation_of(table.name, timed.workload)) and work.family:
        part.efficiency = Efficiency.of(work, limit_of(work, system.gpu), timed.ns)
        part.of_limit = _share_in_words(part.efficiency, timed, system) if part.efficiency else None
        stated = {"gpu": system.slug, "dtype": work.dtype, "pass": work.timed_pass, **work.sizes}
        part.family_url = family_path(FAMILIES[work.family], **stated) if system.gpu else None
    return part


def _share_in_words(efficiency: Efficiency, timed: StepTime, system: System) -> str:
    """Return a share of the limit. Under skewed routing it is a range, from the fewest experts to an even load."""
    if timed.step.table != "moe" or not (efficiency.note and timed.workload and timed.ns):
        return efficiency.shown_share
    even = limit_of(computation_of("moe", timed.workload | {"distribution": "balanced"}), system.gpu)
    return f"{efficiency.share_of_limit:.0%} to {min(even.ns / timed.ns, 1):.0%}" if even else efficiency.shown_share


def _cautions(deployment: Deployment, framework: str) -> list[str]:
    """Return the cautions of the timings that a sum rests on, each once and with its steps."""
    source, device = deployment.lookups.source, deployment.system.device
    said = (
        (text, one.step.name)
        for plan in deployment.plans
        for one in deployment.time(framework, plan).steps
        if one.array
        for row in one.rows
        for text in caveats_of(source, one.array.table, device, row)
    )
    steps = defaultdict(list)
    for text, name in dict.fromkeys(said):
        steps[text].append(name)
    return [f"{'; '.join(names)}: {text}" for text, names in steps.items()]


def answer_of(deployment: Deployment, frameworks: list[FrameworkEstimate], asked: Collection[str]) -> str:
    """Return the page's first sentences, given that some framework has an estimate."""
    estimated = sorted((one for one in frameworks if one.ns), key=lambda one: one.ns or 0)
    shown = lowest_estimate(frameworks, asked)
    assert shown
    ns, load, fit = shown.ns or 0, deployment.load, deployment.requests_that_fit
    if not deployment.can_serve:
        room = f"there is room for {fit:,} of its {load.batch:,} requests" if fit else "not one request has room"
        return f"It does not fit {deployment.gpus}: {room}."
    where = f"in {shown.name} on {deployment.gpus}" if asked else f"on {deployment.gpus}"
    if load.is_prefill:
        tokens = roughly(load.batch * load.context / ns * 1e9)
        first = f"About {rough_time(ns)} to prefill {where}: {tokens} tokens a second."
    else:
        tokens = roughly(deployment.in_flight / ns * 1e9)
        shared = f" over {deployment.in_flight:,} requests" if deployment.in_flight > 1 else ""
        first = f"About {rough_time(ns)} a token {where}: {tokens} tokens a second{shared}."
    waiting = "" if deployment.fits else f" Only {fit:,} of the {load.batch:,} requests fit at once, and the rest wait."
    return f"{first}{waiting} {_verdict(estimated)}"


def _verdict(estimated: list[FrameworkEstimate]) -> str:
    """Return who is ahead, given the frameworks that have an estimate, the lowest first."""
    level = [one for one in estimated if not one.is_behind]
    names, behind = [one.name for one in level], in_words([one.name for one in estimated if one.is_behind])
    if len(estimated) == 1:
        return f"Only {names[0]} has an estimate."
    if len(level) == 1:
        return f"{names[0]} is ahead of {behind}."
    if (level[-1].ns or 0) > _NEAR * (level[0].ns or 0):
        return f"{names[0]} has the lowest estimate, but is not clearly ahead of {in_words(names[1:])}."
    if len(level) == len(FRAMEWORKS):
        return "The three frameworks tie."
    return f"{in_words(names)} tie, ahead of {behind}." if behind else f"{in_words(names)} tie."
