"""What a search found."""

from typing import Any, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from runs.replies.base import ApiModel, Open
from runs.replies.kernels import FamilyAnswer
from runs.replies.listings import GroupSummary
from runs.replies.serving import FrameworkEstimate, ModelPage, Step, lowest_estimate
from runs.replies.surveys import SurveyPoint
from runs.replies.values import MissingSource


class QueryTerm(ApiModel):
    label: str
    understood: bool
    without: str = Field(description="The query without this term.")


class FacetValue(ApiModel):
    label: str
    count: int
    query: str


class Facet(ApiModel):
    name: str
    values: list[FacetValue]
    more: int = Field(description="The values that are not listed.")


class NearGroup(ApiModel):
    side: Open[Literal["smaller", "larger", "other"]]
    differs: str
    group: GroupSummary
    axis: SkipJsonSchema[Any] = Field(None, exclude=True)  # the axis on which it differs from the query


class OperationRow(ApiModel):
    group: GroupSummary = Field(description="Its first.")
    count: int = Field(description="Of its groups that fit.")
    query: str = Field(description="The search that finds those.")


class Lead(ApiModel):
    kind: Open[Literal["kernel", "survey", "model", "set", "project"]]
    name: str
    url: str
    label: str | None = Field(None, description="A survey's workload, or a line about a model, a set or a project.")
    point: SurveyPoint | None = Field(None, description="If that was measured.")
    nearest: list[SurveyPoint] = Field([], description="If it was not. These are other workloads.")
    kernel: FamilyAnswer | None = Field(None, description="For a question about a kernel family.")
    model: ModelPage | None = Field(None, description="For a model that is the answer.")
    steps: list[str] = Field([], description="The names of that model's steps, where the question is about some.")
    frameworks: list[str] = Field([], description="Those that it is about. The model's `answer` is for their fastest.")

    @property
    def estimate(self) -> FrameworkEstimate | None:
        """Return the estimate that its model's answer gives."""
        return lowest_estimate(self.model.frameworks, self.frameworks) if self.model else None

    @property
    def asked_steps(self) -> list[Step]:
        return [step for step in self.model.steps if step.name in self.steps] if self.model else []


class SearchResult(ApiModel):
    query: str
    go_to: str | None = Field(None, description="The page that the query names, if it is an id, digest or file name.")
    terms: list[QueryTerm] = Field([], description="How the query was read.")
    faults: list[str] = Field([], description="What in the query could not be used.")
    not_a_match: str | None = Field(None, description="How the answer is not to the question. Quote it with that.")
    ignored: list[str] = Field([], description="Its words that may matter, and that the answer does not rest on.")
    lacks_model: bool = Field(False, description="It names a model that is not here. Any leads are other models.")
    missing_sources: list[MissingSource] = Field(
        [], description="For a family, or a model that is not here: the sources that this site lacks."
    )
    answer: Open[Literal["lead", "group", "nearest"]] | None = Field(
        None, description="Which list's first item answers it."
    )
    suggestion: str | None = None
    leads: list[Lead] = Field([], description="The family, surveys, models, sets and projects that the query names.")
    total: int = 0
    partial: bool = Field(False, description="So many groups fit that only the first were counted and listed.")
    groups: list[GroupSummary] = []
    operations: list[OperationRow] = Field([], description="The first few, where the groups are of several.")
    operation_count: int = 0
    nearest: list[NearGroup] = Field([], description="Where no group has the sizes asked for. These are not matches.")
    facets: list[Facet] = []
    next_cursor: str | None = None
    candidates: SkipJsonSchema[Any] = Field((), exclude=True)  # every matching group, best first

    @property
    def estimates(self) -> list[Lead]:
        """Return the leads that have a model's estimate, one for each set-up that was asked about."""
        return [lead for lead in self.leads if lead.model]

    @property
    def estimates_differ_in_gpus(self) -> bool:
        """Return whether it sets several kinds of GPU side by side, in different numbers."""
        served = [lead.model.serving for lead in self.leads if lead.model]
        return len({one.gpu for one in served}) > 1 and len({one.tp for one in served}) > 1

    @property
    def other_leads(self) -> list[Lead]:
        """Return the leads that are not the answer."""
        return self.leads if self.lacks_model else [lead for lead in self.leads[1:] if not lead.model]

    @property
    def links(self) -> list[Lead]:
        """Return those of them that have no figures to show."""
        return [lead for lead in self.other_leads if not (lead.point or lead.kernel)]
