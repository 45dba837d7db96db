"""Lists of names and values. A run page has some fifty lines, and a template loop takes 20 µs over each."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from django.utils.safestring import SafeString


class Link(NamedTuple):
    text: str
    url: str


Line = tuple[str, str | Link | None]


def definitions(lines: Iterable[Line]) -> SafeString:
    """A `<dl>` of the lines that have a value; empty if none has."""
    rows = "".join(f"<dt>{escape(name)}</dt><dd>{_value(value)}</dd>\n" for name, value in lines if value)
    return SafeString(f'<dl class="facts">\n{rows}</dl>' if rows else "")


def _value(value: str | Link) -> str:
    return f'<a href="{escape(value.url)}">{escape(value.text)}</a>' if isinstance(value, Link) else escape(value)
