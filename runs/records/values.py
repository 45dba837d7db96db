"""The small shapes that many records share."""

from typing import Annotated, Any

from pydantic import PlainSerializer, WithJsonSchema

from kernelindex.api.shapes import Shape


def _whole_if_possible(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


# Written as 2820000, not 2820000.0, for clients that read nanoseconds into an integer.
Number = Annotated[float, PlainSerializer(_whole_if_possible, return_type=Any), WithJsonSchema({"type": "number"})]


class Pair(Shape):
    key: str
    value: str


class Bounds(Shape):
    low: Number
    high: Number


class Link(Shape):
    name: str
    slug: str
