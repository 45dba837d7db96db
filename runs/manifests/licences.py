"""Checks SPDX licence expressions."""

from functools import cache
from typing import Any

from license_expression import ExpressionError, get_spdx_licensing


@cache
def _licensing() -> Any:
    return get_spdx_licensing()


def normalise_spdx(expression: str) -> str:
    """Return the expression in its standard spelling. Raise ValueError with the cause if it is invalid."""
    malformed = ValueError("This is not a well-formed SPDX expression, such as `MIT OR Apache-2.0`.")
    if (joined := "-".join(expression.split())).lower() in _licensing().known_symbols_lowercase:
        expression = joined  # as people write CC BY 4.0
    try:
        parsed = _licensing().parse(expression, strict=True)
    # The parser trips over a dangling operator or empty brackets instead of reporting them.
    except (ExpressionError, IndexError, AttributeError, AssertionError, TypeError):
        raise malformed from None
    if parsed is None or expression.rsplit(maxsplit=1)[-1].upper() in ("AND", "OR", "WITH"):
        raise malformed
    if unknown := _licensing().unknown_license_keys(parsed):
        raise ValueError(f"SPDX does not list {', '.join(unknown)}.")
    return str(parsed)
