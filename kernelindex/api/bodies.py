"""Between Django's requests and responses and the pydantic models of `runs.replies`."""

from typing import Any, TypeVar, get_origin

from django.http import HttpResponse, QueryDict
from pydantic import BaseModel, ValidationError

from runs.refusals import InvalidFields, Refusal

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
