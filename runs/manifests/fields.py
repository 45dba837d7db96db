"""The value types that the kinds share."""

import hashlib
import re
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

MAX_SAFE_INTEGER = 2**53 - 1
NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}

# What each pattern means, for error messages.
TOKEN = r"^[a-z][a-z0-9_]*$"
SLUG = r"^[a-z0-9][a-z0-9-]*$"
NAME = r"^[a-z0-9][a-z0-9._-]*$"
DIGEST = r"^sha256:[0-9a-f]{64}$"
COMMIT = r"^[0-9a-f]{40}$"
EXPRESSION = r"^[a-z0-9_+\-*%/() ]+$"
PATTERN_MEANINGS = {
    TOKEN: "lower-case letters, digits and _, starting with a letter",
    SLUG: "lower-case letters, digits and -, starting with a letter or digit",
    NAME: "lower-case letters, digits, ., _ and -, starting with a letter or digit",
    DIGEST: "sha256: and 64 lower-case hex digits",
    COMMIT: "a commit's 40 lower-case hex digits",
    EXPRESSION: "arithmetic on lower-case axis names",
}


class Part(BaseModel):
    """A part of a manifest. `None` means absent, and is never written out."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, alias_generator=to_camel, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


def _nanoseconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"([0-9]{1,40}(?:\.[0-9]{1,40})?)\s?(ns|us|µs|ms|s)", value.replace("μ", "µ"))
    if not match:
        raise ValueError("must be whole nanoseconds, or a number and ns, us, µs, ms or s")
    exact = Fraction(Decimal(match[1])) * NANOSECONDS[match[2]]
    if exact.denominator != 1:
        raise ValueError(f"{value} is not a whole number of nanoseconds")
    return int(exact)


def _utc_timestamp(text: str) -> str:
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?Z", text, re.ASCII):
        raise ValueError("must be a UTC time such as 2026-03-05T08:38:15.000Z")
    datetime.fromisoformat(text)
    return text


def _dimension(value: Any) -> Any:
    is_size = type(value) is int and 0 <= value <= MAX_SAFE_INTEGER
    if not (is_size or (isinstance(value, str) and re.fullmatch(TOKEN, value))):
        raise ValueError("must be a size or an axis name in lower case")
    return value


def _as_set(items: list[str]) -> list[str]:
    # UTF-16 order, as RFC 8785 sorts keys.
    return sorted(set(items), key=lambda item: item.encode("utf-16-be"))


Token = Annotated[str, Field(pattern=TOKEN)]
Slug = Annotated[str, Field(pattern=SLUG, max_length=100)]
Name = Annotated[str, Field(pattern=NAME, max_length=200)]
Digest = Annotated[str, Field(pattern=DIGEST)]
Commit = Annotated[str, Field(pattern=COMMIT)]
Text50 = Annotated[str, Field(max_length=50)]
Text100 = Annotated[str, Field(max_length=100)]
Text200 = Annotated[str, Field(max_length=200)]
Text500 = Annotated[str, Field(max_length=500)]
Text1000 = Annotated[str, Field(max_length=1000)]
Text2000 = Annotated[str, Field(max_length=2000)]
Integer = Annotated[int, Field(ge=-MAX_SAFE_INTEGER, le=MAX_SAFE_INTEGER)]
Natural = Annotated[int, Field(ge=0, le=MAX_SAFE_INTEGER)]
Positive = Annotated[int, Field(gt=0, le=MAX_SAFE_INTEGER)]
Magnitude = Annotated[float, Field(ge=0)]
Ratio = Annotated[float, Field(ge=0, le=1)]
Watts = Annotated[float, Field(gt=0)]
Duration = Annotated[Natural, BeforeValidator(_nanoseconds)]
Timestamp = Annotated[str, AfterValidator(_utc_timestamp)]
Dimension = Annotated[int | str, BeforeValidator(_dimension)]
AS_SET = AfterValidator(_as_set)


class ArtifactRef(Part):
    uri: Text2000
    digest: Digest


def slugify(text: str, limit: int = 100) -> str:
    """Return the text in lower case with a hyphen for each run of other characters, trimmed and cut to `limit`."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:limit]


def distinct_slug(owner: str, name: str) -> str:
    """Return a slug for a name within a source.

    If slugifying would lose something, as for `C++` and `C#`, a hash is appended.
    """
    is_plain = len(name) <= 80 and re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name)
    suffix = "" if is_plain else "--" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{owner[:100]}--{slugify(name, 80)}{suffix}"
