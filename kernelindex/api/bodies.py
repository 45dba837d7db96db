"""Parses requests into the pydantic models of `runs.replies`, and renders those models as responses."""

from typing import Any, TypeVar, get_origin

from django.http import HttpResponse, QueryDict
from pydantic import BaseModel, ValidationError

from runs.refusals import InvalidFields, Refusal

Parsed = TypeVar("Parsed", bound=BaseModel)
_MESSAGES = {
    "missing": "This is required.",
    "extra_forbidden": "This is not a known field.",
    "int_parsing": "Give one whole number, such as 64.",
}


def parse(shape: type[Parsed], data: Any) -> Parsed:
    """Validate a form, query or request body as `shape`. Raise InvalidFields, keyed by each field's name as given."""
    if not isinstance(data, dict):
        raise Refusal("The body must be a JSON object.")
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        errors = {}
        for fault in error.errors():
            field = ".".join(map(str, fault["loc"])) or "request"
            errors[field] = _MESSAGES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        raise InvalidFields(errors) from None


def parse_query(shape: type[Parsed], given: QueryDict, *, known_only: bool = False) -> Parsed:
    """Validate a query string as `shape`.

    An empty parameter counts as absent. With `known_only`, unknown parameters are ignored.
    """
    fields = {field.alias or name: field for name, field in shape.model_fields.items()}
    data: dict[str, Any] = {}
    for name, values in given.lists():
        non_empty = [value for value in values if value]
        if not non_empty or (known_only and name not in fields):
            continue
        is_list = name in fields and get_origin(fields[name].annotation) is list
        data[name] = non_empty if is_list else non_empty[-1]
    return parse(shape, data)


def reply(shape: BaseModel, status: int = 200) -> HttpResponse:
    return HttpResponse(shape.model_dump_json(), content_type="application/json", status=status)
