"""Requests and replies are pydantic models, which also describe themselves to OpenAPI."""

from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar, get_origin

from django.http import HttpResponse, QueryDict
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError, WithJsonSchema
from pydantic.alias_generators import to_camel

from kernelindex.refusals import InvalidFields, Refusal


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Moment = Annotated[datetime, PlainSerializer(_iso), WithJsonSchema({"type": "string", "format": "date-time"})]


def text_schema(limit: int, *, required: bool = False) -> Any:
    """What `clean_text` accepts, for OpenAPI."""
    pattern = r"^[^\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]*$"
    return Field(json_schema_extra={"pattern": pattern, "maxLength": limit, **({"minLength": 1} if required else {})})


class Shape(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )


class Input(Shape):
    model_config = ConfigDict(extra="forbid", frozen=True)


Parsed = TypeVar("Parsed", bound=BaseModel)

_MESSAGES = {"missing": "This is required.", "extra_forbidden": "This is not a known field."}


def parse(shape: type[Parsed], data: Any) -> Parsed:
    """Checks what a form, a query or a request's body gave. Errors are keyed by the field as it was given."""
    if not isinstance(data, dict):
        raise Refusal("The body must be a JSON object.")
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        errors = {
            ".".join(map(str, fault["loc"])) or "request": _MESSAGES.get(fault["type"])
            or fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
        }
        raise InvalidFields(errors) from None


def parse_query(shape: type[Parsed], given: QueryDict, *, known_only: bool = False) -> Parsed:
    """An empty parameter counts as absent."""
    fields = {field.alias or name: field for name, field in shape.model_fields.items()}
    data = {
        name: stated if name in fields and get_origin(fields[name].annotation) is list else stated[-1]
        for name, values in given.lists()
        if (stated := list(filter(None, values))) and (name in fields or not known_only)
    }
    return parse(shape, data)


def reply(shape: BaseModel, status: int = 200) -> HttpResponse:
    return HttpResponse(shape.model_dump_json(), content_type="application/json", status=status)
