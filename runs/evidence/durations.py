"""Parses and formats durations as people type them, such as `7.3 ms`."""

import re
from decimal import ROUND_HALF_UP, Decimal

from runs.evidence.quantities import Scale
from runs.manifests.fields import NANOSECONDS

MAX_NANOSECONDS = 86_400 * 10**9
MAX_LENGTH = 60

_PREFIXES = {"": "s", "m": "ms", "milli": "ms", "u": "µs", "µ": "µs", "μ": "µs", "micro": "µs", "n": "ns", "nano": "ns"}
_TIME = re.compile(
    r"(?P<sign>[-−+]?)(?P<number>[0-9.,][0-9., '_]*?)(?P<exponent>e[-+]?[0-9]{1,2})? ?(?P<unit>[^\W\d_]*)"
)


def parse_duration(text: str) -> int:
    """Return the duration in nanoseconds. Raise ValueError if it is invalid, with a question if it is ambiguous."""
    match = _TIME.fullmatch(" ".join(text.lower().split())) if len(text) <= MAX_LENGTH else None
    if not match:
        raise ValueError("Give one time with its unit, such as 7.3 ms or 7300 µs.")
    typed = match["number"].strip()
    if not match["unit"]:
        raise ValueError(f"{typed} of which unit? Add ns, µs, ms or s.")
    prefix = re.fullmatch(r"(.*?)(?:s|secs?|seconds?)", match["unit"])
    if not prefix or prefix[1] not in _PREFIXES:
        raise ValueError(f"“{match['unit']}” is not a unit of time that is known here. Use ns, µs, ms or s.")
    unit = _PREFIXES[prefix[1]]
    value = Decimal(_with_decimal_point(typed, unit) + (match["exponent"] or "")) * NANOSECONDS[unit]
    nanoseconds = int(value.to_integral_value(ROUND_HALF_UP))
    return check_duration(-nanoseconds if match["sign"] in ("-", "−") else nanoseconds)


def check_duration(nanoseconds: int) -> int:
    if not 1 <= nanoseconds <= MAX_NANOSECONDS:
        raise ValueError("That time is not possible: it must be between a nanosecond and a day.")
    return nanoseconds


def _with_decimal_point(number: str, unit: str) -> str:
    """Return the number with a decimal point and no digit grouping.

    Raise ValueError if it is ambiguous, as `7,300` is.
    """
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", number):
        as_decimal, as_thousands = number.replace(",", ".").rstrip("0").rstrip("."), number.replace(",", "")
        raise ValueError(f"Is that {as_decimal} {unit} or {as_thousands} {unit}? Type the one you mean.")
    if re.fullmatch(r"[0-9]+([.,][0-9]*)?|[.,][0-9]+", number):
        return number.replace(",", ".")
    grouped = re.fullmatch(r"([1-9][0-9]{0,2}([., '_])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?", number)
    if not grouped:
        raise ValueError(f"“{number}” is not a number. Write it like 7.3 or 7300.")
    return f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"


def format_duration(nanoseconds: int) -> str:
    """Format a duration with every digit, so that it parses back to the same value."""
    scale = Scale.of(nanoseconds, "ns")
    return f"{(Decimal(nanoseconds) / int(scale.size)).normalize():f} {scale.unit}"
