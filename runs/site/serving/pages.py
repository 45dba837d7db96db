"""Builds a model's page, its choices and its list of measured runs."""

from collections.abc import Collection, Iterator
from functools import cached_property

from pydantic import Field

from kernelindex.api.paging import PageQuery
from runs.refusals import NotFound, Withdrawn
from runs.replies.base import ApiModel
from runs.replies.serving import (
    Accuracy,
    IncompleteRelease,
    ModelPage,
    ReleaseTotal,
    Serving,
    ServingQuery,
    ServingRunRecord,
    SetUpChoice,
)
from runs.replies.surveys import Credit
from runs.replies.values import Link
from runs.site.models import LanguageModel, Survey, SurveyLookups
from runs.site.serving.answers import answer_of, framework_estimates, memory_of, why_no_estimate
from runs.site.serving.choices import advice_for, choices_of, what_fits
from runs.site.serving.configurations import UnusableConfiguration, read_configuration
from runs.site.serving.deployments import Planner, systems_of
from runs.site.serving.errors import accuracy_of, is_useless
from runs.site.serving.estimates import Deployment, System
from runs.site.serving.measured import nearest_runs, record_of, runs_of
from runs.site.serving.steps import steps_of
from runs.site.sources.curated import survey_sources
from runs.site.surveys.finding import on_gpu, require_public
from runs.site.surveys.judging import SurveyCorrections, SurveyRanker
from runs.site.surveys.lookups import Lookups
from runs.site.surveys.points import credit_of
from runs.text.wording import percent


class ModelChoices(ApiModel):
    name: str
    slug: str
    load: str = Field(description="In words.")
    choices: list[SetUpChoice] = Field(description="Those that fit, the most tokens a second for each GPU first.")
    accuracy: Accuracy | None
    why_not: str | None = Field(description="Why it has none.")
    source: Credit


class ServingRunList(ApiModel):
    name: str
    slug: str
    runs: list[ServingRunRecord] = Field(description="Of any of its checkpoints.")
    next_cursor: str | None
    source: Credit


def public_model(slug: str) -> LanguageModel:
    if (model := LanguageModel.objects.select_related("source").filter(slug=slug).first()) is None:
        raise NotFound("No model here has this name. You can paste its config.json at /models/paste.")
    if not model.source.may_redistribute:
        raise Withdrawn(model.source.withdrawal_reason)
    return model


class _Snapshot:
    """The current snapshot of the source that came with models. Raises NotFound, Withdrawn or InvalidFields."""

    def __init__(self, gpu: str | None = None) -> None:
        current = (
            SurveyLookups.objects.filter(archive__is_current=True).select_related("archive").defer("archive__skipped")
        )
        held = current.order_by("pk").first()
        surveys = Survey.objects.filter(archive=held.archive if held else None).order_by("number")
        [self.first] = require_public(list(surveys.whole()[:1]))
        assert held
        self.held, self.surveys = held, surveys.whole()
        self.systems = self.asked = systems_of(held.archive)
        if gpu:
            named = on_gpu([Survey(system=one.name, device=one.device, gpu_slug=one.slug) for one in self.systems], gpu)
            self.asked = [one for one in self.systems if one.name == named.system]

    @cached_property
    def corrections(self) -> SurveyCorrections:
        return SurveyCorrections()

    def lookups(self) -> Lookups:
        return Lookups(self.held.file.path, survey_sources()[self.first.source.slug], self.corrections)


def page_of_model(
    name: str,
    slug: str | None,
    configuration: str,
    query: ServingQuery,
    *,
    with_choices: bool = True,
    frameworks: Collection[str] = (),
) -> ModelPage:
    """Return a model's page. Its answer and advice are about the fastest of `frameworks`, if one has an estimate."""
    snapshot = _Snapshot(query.gpu)
    with snapshot.lookups() as lookups:
        try:
            planner = Planner(lookups, read_configuration(configuration), query)
            deployment = planner.opening(snapshot.asked)
        except UnusableConfiguration as error:
            stated = query.model_dump() | {"tp": query.tp or 1, "split": query.split or "tensor"}
            page = _bare_page(name, slug, snapshot, snapshot.asked[0], Serving.model_validate(stated))
            page.why_not = str(error)
            page.answer = f"No estimate. {error}"
            return page
        config, page = planner.config, _bare_page(name, slug, snapshot, deployment.system, _served(query, deployment))
        surveys = list(snapshot.surveys.filter(system=deployment.system.name))
        page.source, page.notes = credit_of(surveys[0]), list(_notes(deployment))
        page.steps = steps_of(deployment, {one.table_name: SurveyRanker(one, snapshot.corrections) for one in surveys})
        accuracy = accuracy_of(snapshot.held.accuracy, config.kind)
        page.accuracy = None if deployment.load.is_prefill else accuracy
        page.why_not = why_no_estimate(deployment, accuracy)
        page.frameworks = framework_estimates(deployment, slug and name, accuracy, has_total=not page.why_not)
        if page.why_not:
            page.answer = f"No estimate. {page.why_not}"
        else:
            page.answer = answer_of(deployment, page.frameworks, frameworks)
        if (longest := config.max_position_embeddings) and deployment.load.longest > longest:
            page.answer += (
                f" Its configuration allows at most {longest:,} tokens, so a framework will refuse this length."
            )
        page.memory = None if config.unstated else memory_of(deployment)
        _add_layer_totals(page, config.layers)
        if slug and not deployment.load.is_prefill:
            page.nearest_runs = nearest_runs(snapshot.held.archive, name, deployment, snapshot.systems)
        if not (config.unstated or (accuracy and is_useless(accuracy))):
            page.advice = advice_for(slug, planner, deployment, accuracy, frameworks)
            if not (deployment.fits or deployment.load.is_prefill):
                page.advice += what_fits(slug, planner, deployment, snapshot.systems, page.advice)
            if with_choices and not deployment.load.is_prefill:
                page.choices = choices_of(slug, planner, snapshot.systems, accuracy)
    return page


def _bare_page(name: str, slug: str | None, snapshot: _Snapshot, system: System, serving: Serving) -> ModelPage:
    gpus = {one: Link(name=one.device, slug=one.slug) for one in sorted(snapshot.systems, key=lambda one: one.slug)}
    return ModelPage(
        name=name,
        slug=slug,
        source=credit_of(snapshot.first),
        gpu=gpus[system],
        gpus=list(gpus.values()),
        serving=serving,
    )


def _served(query: ServingQuery, deployment: Deployment) -> Serving:
    load = deployment.load
    lengths = {"context": load.context, "prompt": load.prompt or None, "output": load.output or None}
    return Serving.model_validate(
        {"gpu": deployment.system.slug, "phase": query.phase, "batch": load.batch}
        | lengths
        | deployment.setup._replace(split=deployment.split(deployment.best))._asdict()
    )


def _notes(deployment: Deployment) -> Iterator[str]:
    config, steps = deployment.config, deployment.plan.steps
    passed = deployment.time(deployment.best or "", deployment.plan)
    untimed = [one for one in passed.steps if not one.reading]
    if deployment.best and (share := sum(one.total_ns for one in untimed) / passed.ns) > 0.05:
        names = "; ".join(one.step.name for one in untimed)
        yield f"{percent(share)} of a pass is worked out from the hardware’s limit, for want of timings of: {names}."
    if deployment.setup.dtype != config.quantisation.precision:
        yield f"This is not the checkpoint’s own precision. Check that {deployment.setup.dtype} keeps its quality."
    others = [
        step
        for step in steps
        if step.weights
        and step.dtype != deployment.setup.dtype
        and step.name != "Output head"
        and step.table != "mla_bmm"
    ]
    for dtype in sorted({step.dtype for step in others}):
        yield f"These stay in {dtype}: {'; '.join(step.name for step in others if step.dtype == dtype)}."


def _add_layer_totals(page: ModelPage, layers: int) -> None:
    for one in page.frameworks:
        if ns := one.step_ns or one.prefill_ns:
            page.by_release.append(ReleaseTotal(release=one.release, total_ns=round(ns / layers)))
        elif one.missing:
            page.incomplete.append(IncompleteRelease(release=one.release, steps=one.missing))
    page.total_ns = min((one.total_ns for one in page.by_release), default=None)


def model_choices(slug: str, query: ServingQuery) -> ModelChoices:
    model, snapshot = public_model(slug), _Snapshot(query.gpu)
    decoding = query.model_copy(update={"phase": "decode", "gpu": None})
    page = ModelChoices(
        name=model.name, slug=slug, load="", choices=[], accuracy=None, why_not=None, source=credit_of(snapshot.first)
    )
    with snapshot.lookups() as lookups:
        try:
            planner = Planner(lookups, read_configuration(model.configuration), decoding)
            deployment = planner.opening(snapshot.asked)
        except UnusableConfiguration as error:
            page.why_not = str(error)
            return page
        page.load, page.accuracy = (
            _served(decoding, deployment).load,
            accuracy_of(snapshot.held.accuracy, planner.config.kind),
        )
        if not (planner.config.unstated or (page.accuracy and is_useless(page.accuracy))):
            page.choices = choices_of(slug, planner, snapshot.asked, page.accuracy)
        if not page.choices:
            page.why_not = why_no_estimate(deployment, page.accuracy) or "It fits on none of the GPUs that were timed."
    return page


def serving_run_list(slug: str, query: PageQuery) -> ServingRunList:
    model, snapshot = public_model(slug), _Snapshot()
    found, cursor = query.page(runs_of(snapshot.held.archive, model.name))
    runs = [record_of(run, snapshot.systems) for run in found]
    return ServingRunList(name=model.name, slug=slug, runs=runs, next_cursor=cursor, source=credit_of(snapshot.first))
