"""Checks a plain value against a model, and words every fault for the person who wrote it."""

import math
import re
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from runs.manifests.documents import MAX_DEPTH, REPEATED, REPEATED_MESSAGE, TOO_DEEP
from runs.manifests.faults import MAX_FAULTS, Fault, InvalidDocument, Location
from runs.manifests.fields import MAX_SAFE_INTEGER, PATTERN_MEANINGS

Model = TypeVar("Model", bound=BaseModel)

MAX_FAULTS_WORDED = 5000  # pydantic builds the messages of all its errors at once
MAX_ITEMS = 100_000  # of one list or object

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MESSAGES = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "model_type": "must be an object",
    "dict_type": "must be an object",
    "list_type": "must be a list",
    "string_type": "must be text; put it in quotes",
    "int_type": "must be a whole number",
    "float_type": "must be a number",
    "bool_type": "must be true or false",
}


def validate(model: type[Model], document: Any) -> Model:
    faults: list[Fault] = []
    document = _normalise(document, (), faults)
    if len(faults) >= MAX_FAULTS:
        raise InvalidDocument(faults)
    try:
        parsed = model.model_validate(document)
    except ValidationError as error:
        reported = {fault.path for fault in faults}
        faults += [fault for fault in faults_of(error) if fault.path not in reported]
    if faults:
        raise InvalidDocument(faults)
    return parsed


def _normalise(value: Any, path: Location, faults: list[Fault]) -> Any:
    """Return the value with whole floats as integers, and add to `faults` whatever no manifest may hold."""
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            faults.append(Fault(path, "holds a NUL or half of a surrogate pair"))
    elif isinstance(value, (dict, list)) and len(path) >= MAX_DEPTH:
        raise InvalidDocument.because(TOO_DEEP)
    elif isinstance(value, (dict, list)) and len(value) > MAX_ITEMS:
        raise InvalidDocument([Fault(path, f"has more than {MAX_ITEMS:,} items")])
    elif isinstance(value, dict):
        return {
            key if type(key) is str and key.isprintable() else _normalise(key, (*path, key), faults): (
                item if type(item) is str and item.isprintable() else _normalise(item, (*path, key), faults)
            )
            for key, item in value.items()
        }
    elif isinstance(value, list):
        return [_normalise(item, (*path, index), faults) for index, item in enumerate(value)]
    elif isinstance(value, float):
        if not math.isfinite(value):
            faults.append(Fault(path, "must be a finite number"))
        elif value.is_integer() and abs(value) <= MAX_SAFE_INTEGER:
            return int(value)
    elif isinstance(value, int):
        if abs(value) > MAX_SAFE_INTEGER and not _spells_a_double(value):
            faults.append(Fault(path, "is too large for RFC 8785 to carry exactly"))
    elif value is None:
        faults.append(Fault(path, "must not be null; leave an unknown field out"))
    elif value is REPEATED:
        faults.append(Fault(path, REPEATED_MESSAGE))
    return value


def _spells_a_double(number: int) -> bool:
    """Return whether the integer is how RFC 8785 writes some float.

    It writes 1e16 as 10000000000000000, which has to read back as the same value.
    """
    return abs(number) < 10**308 and Decimal(repr(float(number))) == number


def faults_of(error: ValidationError) -> list[Fault]:
    if (count := error.error_count()) > MAX_FAULTS_WORDED:
        return [Fault((), f"it has {count:,} faults; check one item of each long list")]
    return list(map(fault_of, error.errors()))


def fault_of(error: ErrorDetails) -> Fault:
    if error["type"] == "string_pattern_mismatch":
        message = "must be " + PATTERN_MEANINGS[error["ctx"]["pattern"]]
    else:
        stock = re.sub(r"^(Input|String|List) should", "must", error["msg"].removeprefix("Value error, "))
        message = _MESSAGES.get(error["type"], stock.replace(" after validation", ""))
    if error["loc"][-1:] == ("[key]",):
        return Fault(error["loc"][:-1], f"this key {message}")
    return Fault(error["loc"], message)


def storable(value: Any, path: Location = ()) -> Any:
    """Return the value, or raise `InvalidDocument` if it holds text or numbers that a database cannot store.

    This is for JSON that is not a manifest, but is partly stored.
    """
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            storable(key, path)
            storable(item, (*path, key))
    elif isinstance(value, str) and _UNSTORABLE.search(value):
        raise InvalidDocument([Fault(path, "holds a NUL or half of a surrogate pair")])
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidDocument([Fault(path, "must be a finite number")])
    return value
