"""Units as people write them."""

import re

_UNITS = {
    "ns": "ns|nsecs?|nanos(econds?)?",
    "us": "[uµμ]s|[uµμ]secs?|micros(econds?)?",
    "ms": "ms|msecs?|millis(econds?)?",
    "s": "s|secs?|seconds?",
}
_THROUGHPUT = re.compile(
    r"\b[kmgt]i?b(ytes)? ?(/|p|per) ?s(ec)?\b|flops?\b|\b[gt]ops\b|"
    r"/ ?s(ec)?\b|\bper s(ec|econd)?\b|throughput|bandwidth"
)


def unit_named(text: str) -> str | None:
    return next((unit for unit, spellings in _UNITS.items() if re.fullmatch(spellings, text.strip().lower())), None)


def is_throughput(text: str) -> bool:
    return _THROUGHPUT.search(text.lower().replace("_", " ")) is not None
