"""A model's other set-ups: each GPU and precision, and the single changes that would help or hurt most."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from django.urls import reverse

from runs.replies.serving import Accuracy, Advice, SetUpChoice
from runs.site.serving.configurations import UnusableConfiguration
from runs.site.serving.deployments import GPU_COUNTS, Planner
from runs.site.serving.errors import framework_margin, setup_margin
from runs.site.serving.estimates import FRAMEWORKS, Deployment, System
from runs.site.serving.quantisation import has_hardware_for
from runs.site.surveys.kernels import framework_name
from runs.text.wording import percent, rough_time

# Besides a checkpoint's own precision, those that people commonly serve it in.
_OTHER_PRECISIONS = {
    "bf16": ["fp8", "nvfp4"],
    "fp8": ["nvfp4"],
    "fp8_block": ["nvfp4"],
    "nvfp4": ["fp8"],
    "int4": ["fp8", "nvfp4"],
}
MAX_HELPS = 3
_VISIBLE_GAP = 1.08  # between two estimates, each given to two digits
_WEIGHTS = {"fp8": "FP8 weights", "nvfp4": "NVFP4 weights"}


def path_of(slug: str | None, planner: Planner, deployment: Deployment) -> str | None:
    """Return the address of a deployment's page. It states a cache or a split only if that is not the usual one."""
    setup, query = deployment.setup, planner.query
    stated = query.model_dump(exclude_defaults=True) | {
        "gpu": deployment.system.slug,
        "tp": setup.tp,
        "dtype": setup.dtype,
    }
    usual = planner.deploy(deployment.system, setup.tp, setup.dtype).setup
    stated |= {
        name: getattr(setup, name) for name in ("cache", "split") if getattr(setup, name) != getattr(usual, name)
    }
    return reverse("model", args=[slug], query=stated) if slug else None


def _precisions(planner: Planner, system: System) -> list[str]:
    own = planner.config.quantisation.precision or planner.dtype
    gpu, others = system.gpu, _OTHER_PRECISIONS.get(own, [])
    native = [name for name in others if gpu and has_hardware_for(gpu, name)]
    return list(dict.fromkeys([own, planner.dtype, *native]))


def choices_of(
    slug: str | None, planner: Planner, systems: Sequence[System], accuracy: Accuracy | None
) -> list[SetUpChoice]:
    """Return each GPU and precision that fits and has an estimate, the most tokens a second for each GPU first."""
    found = []
    for system in systems:
        for dtype in _precisions(planner, system):
            deployment = next((one for one in planner.fitting(system, dtype) if one.best), None)
            if deployment and deployment.best and (ns := deployment.ns(deployment.best)):
                choice = SetUpChoice(
                    gpu=system.slug,
                    gpu_name=system.usual_name,
                    tp=deployment.setup.tp,
                    dtype=dtype,
                    cache=deployment.setup.cache,
                    framework=deployment.best.lower(),
                    framework_name=framework_name(deployment.best),
                    token_ns=round(ns),
                    tokens_per_second_per_gpu=deployment.load.batch / deployment.setup.tp / ns * 1e9,
                    is_tied=False,
                    url=path_of(slug, planner, deployment),
                )
                found.append(choice)
    found.sort(key=lambda choice: -choice.tokens_per_second_per_gpu)
    for choice in found:
        choice.is_tied = (
            choice.tokens_per_second_per_gpu * (1 + setup_margin(accuracy)) >= found[0].tokens_per_second_per_gpu
        )
    return found


def advice_for(
    slug: str | None, planner: Planner, now: Deployment, accuracy: Accuracy | None, asked: Collection[str]
) -> list[Advice]:
    """Return what would make a deployment fit; or else the changes beyond the estimates' error, the cheapest first.

    The times are those of the fastest of the `asked` frameworks, if one of them has an estimate.
    """
    among = [name for name in FRAMEWORKS if name.lower() in asked and now.ns(name)] or FRAMEWORKS
    changes = [(words, other) for words, other in _changes(planner, now) if other.best_among(among) and other.fits]
    if not (now.fits and now.best):
        outcome = "there is an estimate" if now.fits else "it fits"
        said = (
            (f"With {words}, {outcome}: about {rough_time(_lowest(other, among))}.", other) for words, other in changes
        )
        return [Advice(kind="helps", text=text, url=path_of(slug, planner, other)) for text, other in said]
    helps, others, factor, ns = [], [], 1 + setup_margin(accuracy), _lowest(now, among)
    for words, other in sorted(changes, key=lambda change: _lowest(change[1], among) * change[1].setup.tp):
        ratio, url = _lowest(other, among) / ns, path_of(slug, planner, other)
        about = f"about {rough_time(_lowest(other, among))} in {framework_name(other.best_among(among) or '')}"
        if ratio < 1 / factor:
            helps.append(
                Advice(kind="helps", text=f"With {words}, it takes {percent(1 - ratio)} less time: {about}.", url=url)
            )
        elif ratio > factor:
            others.append(Advice(kind="avoid", text=f"Avoid {words}, which adds {percent(ratio - 1)}.", url=url))
        if other.setup._replace(cache=now.setup.cache) == now.setup and (text := _reversal(now, other)):
            others.append(Advice(kind="note", text=text, url=url))
    lowest = _lowest(now)
    for framework in among:
        if (own := now.ns(framework)) and own > lowest * (1 + framework_margin(accuracy)):
            where = f"{framework_name(framework)} in this set-up, where it is slow at “{_worst_step(now, framework)}”"
            more = f"{percent(own / lowest - 1)} more than {framework_name(now.best)}"
            others.append(Advice(kind="avoid", text=f"Avoid {where}: about {rough_time(own)}, or {more}."))
    return helps[:MAX_HELPS] + others


def what_fits(
    slug: str | None, planner: Planner, now: Deployment, systems: Sequence[System], advised: list[Advice]
) -> list[Advice]:
    """Return set-ups that fit, on any number of GPUs, for a deployment that does not. They add to what is `advised`.

    Its own GPU comes first if no single change was enough there, and then those of which it needs the fewest.
    """
    any_count = Planner(planner.lookups, planner.config, planner.query.model_copy(update={"tp": None}))
    others = [one for one in systems if not (advised and one == now.system)]
    choices = sorted(
        choices_of(slug, any_count, others, None),
        key=lambda one: (one.gpu != now.system.slug, one.dtype != now.setup.dtype, one.tp, one.token_ns),
    )
    first_on: dict[str, Advice] = {}
    for one in choices:
        gpus = one.gpus if one.tp > 1 else f"one {one.gpus}"
        how = "" if one.dtype == now.setup.dtype else f", with {one.dtype} weights and the cache in {one.cache}"
        text = f"It fits {gpus}{how}: about {rough_time(one.token_ns)}."
        first_on.setdefault(one.gpu, Advice(kind="helps", text=text, url=one.url))
    return list(first_on.values())[: max(MAX_HELPS - len(advised), 0)]


def _worst_step(deployment: Deployment, framework: str) -> str:
    """Return the step in which a framework loses most to the one with the lowest estimate."""
    losses = Counter[str]()
    for plan, times in deployment.plans.items():
        pairs = zip(*(deployment.time(name, plan).steps for name in (framework, deployment.best or "")), strict=True)
        losses.update({own.step.name: round(times * (own.total_ns - best.total_ns)) for own, best in pairs})
    return losses.most_common(1)[0][0]


def _lowest(deployment: Deployment, among: Iterable[str] = FRAMEWORKS) -> float:
    return deployment.ns(deployment.best_among(among) or "") or 0


def _changes(planner: Planner, now: Deployment) -> Iterator[tuple[str, Deployment]]:
    """Yield each single change in words, with the deployment that it makes."""
    setup = now.setup
    changes: list[tuple[str, dict[str, str | int]]] = []
    changes.append(("an FP8 cache", {"cache": "fp8"}) if setup.cache == "bf16" else ("a bf16 cache", {"cache": "bf16"}))
    narrower = [name for name in _precisions(planner, now.system) if name in _WEIGHTS and name != setup.dtype]
    for dtype in narrower if setup.dtype != "nvfp4" else ():
        changes.append((_WEIGHTS[dtype], {"dtype": dtype}))
        if setup.cache == "bf16":
            changes.append((f"{_WEIGHTS[dtype]} and an FP8 cache", {"dtype": dtype, "cache": "fp8"}))
    if now.config.experts and setup.tp > 1:
        other = "expert" if now.split(now.best) == "tensor" else "tensor"
        changes.append((f"{other} parallelism for the experts", {"split": other}))
    for words, change in changes:
        with suppress(UnusableConfiguration):
            yield words, now.changed(**change).checked()
    for tp in (count for count in GPU_COUNTS if count > setup.tp):
        with suppress(UnusableConfiguration):
            if (more := planner.deploy(now.system, tp, setup.dtype)).fits:
                yield f"{tp} GPUs", more
                return


def _reversal(now: Deployment, other: Deployment) -> str | None:
    """Return a sentence if the other type of cache puts another framework first."""
    first, then = now.best or "", other.best or ""
    if min((now.ns(then) or 0) / _lowest(now), (other.ns(first) or 0) / _lowest(other)) < _VISIBLE_GAP:
        return None

    def order(deployment: Deployment, ahead: str, behind: str) -> str:
        times = (f"{framework_name(name)} {rough_time(deployment.ns(name) or 0)}" for name in (ahead, behind))
        return f"with {deployment.setup.cache}, {' against '.join(times)}"

    return f"The cache’s type decides the order: {order(now, first, then)}; {order(other, then, first)}."
