"""Search, with its result in the form that kernelindex.com's API gives: a `KiEnvelope`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from django.db.models import Max, Q, QuerySet
from pydantic import ConfigDict, Field, StrictBool, StrictFloat
from pydantic_core import from_json

from kernelindex.api.bodies import parse
from runs.evidence.levels import EvidenceLevel
from runs.evidence.ranking import Profile
from runs.replies.base import ApiInput, ApiModel, Filter, Moment, text_schema
from runs.replies.listings import GroupSummary
from runs.replies.run import SourceRecord
from runs.replies.search import NearGroup, SearchResult
from runs.replies.values import Link, Pair
from runs.site.browse.details import environment_lines, protocol_lines
from runs.site.browse.run_records import source_record
from runs.site.catalog.groups import group_summaries
from runs.site.catalog.queries import public_run
from runs.site.ki.rows import POLICY_VERSION, RUNS, KiHead, KiReply, KiRow, rows_of, stated
from runs.site.models import ComparisonGroup, Operation, Run
from runs.site.search.filters import policy_of, values_of
from runs.site.search.find import SearchQuery, search
from runs.site.search.terms import MAX_QUERY_LENGTH, read_terms
from runs.text.wording import dotted, plain

MAX_ROWS, MAX_OPTIONS, MAX_MATCHES = 200, 12, 20


class KiInput(ApiInput):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)  # a later client may send more


class KiWantedOperation(KiInput):
    name: Filter | None = None
    family: Filter | None = None
    axes: dict[str, StrictFloat] | None = Field(None, max_length=20)


class KiWantedEnvironment(KiInput):
    hardware_product: Filter | None = None
    dtype: Filter | None = None


class KiPolicy(KiInput):
    minimum_trust: EvidenceLevel | None = None
    license: Filter | None = None
    source_required: StrictBool = False
    installable_required: StrictBool = False


class KiRequest(KiInput):
    query: Annotated[str, text_schema(MAX_QUERY_LENGTH)] | None = None
    operation: KiWantedOperation | None = None
    environment: KiWantedEnvironment | None = None
    policy: KiPolicy | None = None

    @property
    def words(self) -> str:
        """Return the request as a search query."""
        wanted = self.operation or KiWantedOperation()
        place = self.environment or KiWantedEnvironment()
        policy = self.policy or KiPolicy()
        filters = {"dtype": place.dtype, "trust": policy.minimum_trust, "license": policy.license}
        if policy.source_required:
            filters["source"] = "true"
        if policy.installable_required:
            filters["installable"] = "true"
        axes = (f"{name}={plain(size)}" for name, size in (wanted.axes or {}).items())
        parts = [self.query, wanted.name or wanted.family, *axes, place.hardware_product]
        return " ".join(filter(None, [*parts, *(f"{name}:{value}" for name, value in filters.items() if value)]))


class KiBatch(KiInput):
    requests: list[KiRequest] = Field(min_length=1, max_length=20)


class KiSearchQuery(KiInput):
    q: Annotated[str, text_schema(MAX_QUERY_LENGTH)] = ""
    cohort: Filter | None = Field(None, description="A `key` of `cohortOptions`.")


class KiCohort(ApiModel):
    comparison_key: str
    description: str
    facts: list[Pair]
    profile: Profile


class KiOption(ApiModel):
    key: str
    label: str
    runs: int
    head: KiHead | None


class KiGroups(ApiModel):
    exact: list[KiRow] = Field([], description="The others stay empty: nothing is ranked across groups here.")
    compatible: list[KiRow] = []
    supported_unmeasured: list[KiRow] = []
    reported: list[KiRow] = []


class KiOverflow(ApiModel):
    exact: int = 0
    compatible: int = 0
    supported_unmeasured: int = 0
    reported: int = 0


class KiMatch(Link):
    family: str
    aliases: list[str] = []
    runs: int = Field(description="The ranked ones that fit.")
    last_observed_at: Moment | None


class KiSide(ApiModel):
    workload_id: str
    label: str
    query: str
    value: int
    runs: int
    head: KiHead | None
    cohort_key: str


class KiNearest(ApiModel):
    axis: str
    requested: int
    below: KiSide | None = None
    above: KiSide | None = None


class KiEnvelope(KiReply):
    query: str
    interpretation: str
    policy_version: str = POLICY_VERSION
    mode: Literal["exact", "chooser", "browse", "none"] = "none"
    operation: Link | None = None
    cohort: KiCohort | None = None
    cohort_options: list[KiOption] = []
    groups: KiGroups = KiGroups()
    overflow: KiOverflow = KiOverflow()
    best_verified: KiRow | None = None
    best_deployable: KiRow | None = None
    matches: list[KiMatch] | None = None
    nearest: KiNearest | None = None
    sources: list[SourceRecord] = []


class KiEnvelopes(KiReply):
    results: list[KiEnvelope]


def resolve(body: KiRequest) -> KiEnvelope:
    return envelope(KiSearchQuery.model_construct(q=body.words))


def resolve_batch(body: KiBatch) -> KiEnvelopes:
    return KiEnvelopes(results=list(map(resolve, body.requests)))


def envelope(query: KiSearchQuery) -> KiEnvelope:
    """Run a search, and return one group's runs, a choice of operations, or the nearest measured sizes."""
    result = search(parse(SearchQuery, {"q": query.q, "limit": 1}))
    meant = result.suggestion and f"Did you mean: {result.suggestion}"
    read = dotted(
        [*(term.label for term in result.terms if term.understood), *result.faults, meant, result.not_a_match]
    )
    found = KiEnvelope(query=result.query, interpretation=read or dotted(lead.name for lead in result.leads))
    policy, operations = policy_of(values_of(read_terms(result.query))), defaultdict(list)
    for row in result.candidates:
        operations[row.operation_slug].append(row)
    point = None
    if result.answer == "lead" and not policy:
        point = next((lead.point for lead in result.leads if lead.point and lead.point.leader), None)
    if not result.query:
        found.mode = "browse"
    elif point:
        runs = [public_run(timing.digest) for timing in point.timings if timing.rank]
        _fill_in_group(found, runs, runs[0].group)
    elif len(operations) > 1:
        found.mode, found.matches = "chooser", _matches(dict(list(operations.items())[:MAX_MATCHES]))
    elif operations:
        _choose_group(found, [row.id for row in result.candidates], query.cohort, policy)
    elif result.nearest:
        operation = result.nearest[0].group.operation
        near = [one for one in result.nearest if one.axis and one.group.operation == operation]
        if near:
            found.mode = "exact"
            found.operation = Link(**dict(near[0].group.operation))
            found.nearest = _nearest(result, near, policy)
    return found


def _matches(operations: dict[str, list[Any]]) -> list[KiMatch]:
    families = dict(Operation.objects.filter(slug__in=operations).values_list("slug", "family"))
    runs = Run.objects.public().filter(group__in=[row.id for rows in operations.values() for row in rows], rank=1)
    dates = dict(runs.values_list("group__operation_slug").annotate(Max("observed_at")))
    return [
        KiMatch(
            name=dotted([rows[0].operation_name, rows[0].operation_label]),
            slug=slug,
            family=families[slug],
            runs=sum(row.size for row in rows),
            last_observed_at=stated(dates[slug]) if slug in dates else None,
        )
        for slug, rows in operations.items()
    ]


def _ranked(key: str, policy: Q) -> QuerySet[Run]:
    return RUNS.filter(policy, group__key=key, rank__isnull=False).order_by("rank", "digest")


def _best_runs(groups: Sequence[GroupSummary], policy: Q) -> dict[str, KiHead]:
    """Return each group's best ranked run that meets the policy, by comparison key."""
    keys = [group.comparison_key for group in groups]
    first = RUNS.filter(policy, group__key__in=keys, rank=1).order_by("-digest")
    leaders = {run.group.key: run for run in first}
    runs = [*leaders.values(), *(run for key in keys if key not in leaders for run in _ranked(key, policy)[:1])]
    return {run.group.key: row.head for run, row in zip(runs, rows_of(runs), strict=True)}


def _choose_group(found: KiEnvelope, ids: list[int], key: str | None, policy: Q) -> None:
    """Fill in `found` with the groups to choose from, and the runs of the one with `key`, or else the first."""
    named = ComparisonGroup.objects.filter(key=key).first() if key else None
    group = named if named and named.pk in ids else ComparisonGroup.objects.get(pk=ids[0])
    options = list(group_summaries(list(dict.fromkeys([*ids[:MAX_OPTIONS], group.pk]))).values())
    heads = _best_runs(options, policy)
    found.cohort_options = [
        KiOption(
            key=one.comparison_key,
            label=dotted([one.place, one.workload]),
            runs=one.size,
            head=heads.get(one.comparison_key),
        )
        for one in options
    ]
    ranked = _ranked(group.key, policy)
    _fill_in_group(found, list(ranked[:MAX_ROWS]), group)
    found.overflow = KiOverflow(exact=ranked.count() - MAX_ROWS if len(found.groups.exact) == MAX_ROWS else 0)


def _fill_in_group(found: KiEnvelope, runs: list[Run], group: ComparisonGroup) -> None:
    """Make `found` an exact answer, with this group and these runs of it."""
    about, rows, (_, _, protocol, environment) = group.copy, rows_of(runs), from_json(group.specs)
    found.mode = "exact"
    found.groups = KiGroups(exact=rows)
    found.operation = Link(name=about.operation_name, slug=about.operation_slug)
    found.cohort = KiCohort(
        comparison_key=group.key,
        description=dotted([about.gpu_name, group.setup, group.timed_pass, about.workload_label]),
        facts=environment_lines(environment["spec"]) + protocol_lines(protocol["spec"]),
        profile=group.profile,
    )
    found.best_verified = next((row for row in rows if row.evidence in ("verified", "replicated")), None)
    found.best_deployable = next(
        (row for row in rows if row.source_available and row.install and row.license.concluded), None
    )
    found.sources = [source_record(source) for source in dict.fromkeys(run.source for run in runs)]


def _with_size(query: str, axis: str, old: int, new: int) -> str:
    """Return the query with one size changed: where it names that axis, or else where that number first stands."""
    changed, count = re.subn(rf"(?i)\b({re.escape(axis)}\s*=\s*){old}\b", rf"\g<1>{new}", query, count=1)
    return changed if count else re.sub(rf"\b{old}\b", str(new), query, count=1)


def _nearest(result: SearchResult, near: list[NearGroup], policy: Q) -> KiNearest:
    """Return the nearest measured groups below and above the requested size, along one axis."""
    axis, _, requested = near[0].axis
    sides = {one.side: one for one in reversed(near) if one.axis[0] == axis}
    heads, found = _best_runs([one.group for one in sides.values()], policy), {}
    for side, one in sides.items():
        group = ComparisonGroup.objects.get(key=one.group.comparison_key)
        found["below" if side == "smaller" else "above"] = KiSide(
            workload_id=str(group.copy.workload_id),
            label=one.group.workload,
            query=_with_size(result.query, axis, requested, one.axis[1]),
            value=one.axis[1],
            runs=group.size,
            head=heads.get(group.key),
            cohort_key=group.key,
        )
    return KiNearest(axis=axis, requested=requested, **found)
