"""Keyset paging in the order of insertion, which no later write can disturb."""

import base64
import re
from typing import Annotated, Any, TypeVar

from django.db.models import Model, QuerySet
from drf_spectacular.utils import OpenApiParameter
from pydantic import AfterValidator, BaseModel, Field

from kernelindex.api.shapes import Input
from kernelindex.text import clean_line

MAX_LIMIT = 200

Row = TypeVar("Row", bound=Model)
Filter = Annotated[str, AfterValidator(lambda text: clean_line(text, 200))]


def _position(cursor: str) -> int:
    try:
        match = re.fullmatch(rb"after:([0-9]{1,18})", base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        match = None
    if not match:
        raise ValueError("This is not a cursor from this API. Pass `nextCursor` as it was given.")
    return int(match[1])


def _checked(cursor: str) -> str:
    _position(cursor)
    return cursor


class PageQuery(Input):
    cursor: Annotated[str, AfterValidator(_checked)] | None = Field(None, description="A reply's `nextCursor`.")
    limit: int = Field(50, ge=1, le=MAX_LIMIT)

    def page(self, rows: QuerySet[Row]) -> tuple[list[Row], str | None]:
        after = _position(self.cursor) if self.cursor else 0
        found = list(rows.filter(pk__gt=after).order_by("pk")[: self.limit + 1])
        if len(found) <= self.limit:
            return found, None
        cursor = base64.urlsafe_b64encode(b"after:%d" % found[-2].pk).decode().rstrip("=")
        return found[:-1], cursor


def query_parameters(query: type[BaseModel]) -> list[Any]:
    """A query model's fields, for OpenAPI."""
    schema = query.model_json_schema()
    parameters = []
    for name, field in schema["properties"].items():
        kind = field.get("anyOf", [field])[0]
        kind = schema["$defs"][kind["$ref"].rpartition("/")[2]] if "$ref" in kind else kind
        parameters.append(OpenApiParameter(name, kind, description=field.get("description", "")))
    return parameters
