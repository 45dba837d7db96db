"""The input schemas that the forms and the API share, so that both validate in the same way."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, ValidationInfo, field_validator

from attestations.markdown import render_markdown
from attestations.vocabulary import Action, AttestationType, Preset, ReportReason
from runs.evidence.durations import MAX_NANOSECONDS, check_duration
from runs.replies.base import ApiInput, text_schema
from runs.site.models.sources import WEB_ADDRESS
from runs.text.cleaning import clean_line, clean_text

MAX_TEXT_LENGTH = 4000
MAX_RENDERED_LENGTH = 32_000
MAX_NOTICE_LENGTH = 500


def _not_empty(text: str) -> str:
    if not text:
        raise ValueError("This is required.")
    return text


def _check_rendered_length(text: str) -> str:
    if len(render_markdown(text)) > MAX_RENDERED_LENGTH:
        raise ValueError("This Markdown makes too large a page. Check its tables for missing cells.")
    return text


def _link(text: str) -> str:
    link = clean_text(text, 2000)
    try:
        if link:
            WEB_ADDRESS(link)
    except ValidationError:
        raise ValueError("A link must be a whole address that starts with https:// or http://.") from None
    if "@" in urlsplit(link).netloc:
        raise ValueError("This link holds a user name or password. Remove it.")
    return link


def _null_as_empty(value: object) -> object:
    return "" if value is None else value


def _whole_float(value: object) -> object:
    """Convert a float such as 3.0 to an int, and leave any other value as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


OptionalText = Annotated[str, BeforeValidator(_null_as_empty), Field(json_schema_extra={"type": ["string", "null"]})]
Text = Annotated[
    OptionalText, AfterValidator(lambda text: clean_text(text, MAX_TEXT_LENGTH)), text_schema(MAX_TEXT_LENGTH)
]
RequiredText = Annotated[
    str,
    AfterValidator(lambda text: _not_empty(clean_text(text, MAX_TEXT_LENGTH))),
    text_schema(MAX_TEXT_LENGTH, required=True),
]
Markdown = Annotated[RequiredText, AfterValidator(_check_rendered_length)]
OptionalMarkdown = Annotated[Text, AfterValidator(_check_rendered_length)]
Title = Annotated[str, AfterValidator(lambda text: _not_empty(clean_line(text, 200))), text_schema(200, required=True)]
WebLink = Annotated[OptionalText, AfterValidator(_link)]
GpuName = Annotated[OptionalText, AfterValidator(lambda text: clean_line(text, 100))]
Summary = Annotated[OptionalText, AfterValidator(lambda text: clean_line(text, 500))]
Notice = Annotated[OptionalText, AfterValidator(lambda text: clean_line(text, MAX_NOTICE_LENGTH))]
Successor = Annotated[
    Summary, Field(description="For `supersede`: the id, digest or address of the run that replaces it.")
]
Nanoseconds = Annotated[
    StrictInt,
    Field(json_schema_extra={"minimum": 1, "maximum": MAX_NANOSECONDS}),
    BeforeValidator(_whole_float),
    AfterValidator(check_duration),
]
Samples = Annotated[list[Nanoseconds], Field(max_length=1000)]


class AttestationDraft(ApiInput):
    type: AttestationType
    body: Markdown = Field(description="Markdown, up to 4,000 characters.")
    evidence_url: WebLink = ""
    observed_ns: Nanoseconds | None = None
    gpu: GpuName = ""
    environment_summary: Summary = Field("", description="Driver, CUDA and framework versions.")
    samples_ns: Samples = Field([], description="The trials that `observedNs` sums up.")

    @field_validator("samples_ns")
    @classmethod
    def _around_the_time(cls, samples: list[int], info: ValidationInfo) -> list[int]:
        if samples and not min(samples) <= (info.data.get("observed_ns") or 0) <= max(samples):
            raise ValueError("`observedNs` must lie between the smallest sample and the largest.")
        return samples


class ReportDraft(ApiInput):
    reason: ReportReason
    detail: Markdown = Field(description="Markdown, up to 4,000 characters. Only moderators read it.")
    evidence_url: WebLink = ""


class NoteDraft(ApiInput):
    text: RequiredText
    to_curators: StrictBool = Field(
        False, description="Also mail it to the curators, with links to the run and its source."
    )


class Grounds(ApiInput):
    preset: Preset | None = Field(None, description="A preset reason. Public.")
    message: Text = Field("", description="Private: a moderator's words to the contributor, or an appeal's text.")


class DecisionDraft(Grounds):
    action: Action
    version: int = Field(description="The case's `version` when you read it.")
    notice: Notice = Field("", description="Public: why a run is corrected, or a correction undone.")
    successor: Successor = ""


class CorrectionDraft(ApiInput):
    action: Literal[Action.DISPUTE, Action.RETRACT, Action.SUPERSEDE]
    notice: Notice = Field(description="Public: why the run is corrected.")
    successor: Successor = ""
