"""RFC 8785 bytes and their SHA-256.

`rfc8785` is pure Python, takes several times as long as `json`, and would be a fifth of an import. So `json` writes the
values on which the two must agree, and `rfc8785` all others. A property test holds them to the same bytes.
"""

import hashlib
import json
from typing import Any

import rfc8785

_write = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"), check_circular=False).encode


class _NotPlain(Exception):
    pass


def _plain(value: Any) -> Any:
    """Return the value in a form that `json` writes as RFC 8785 does. Raise `_NotPlain` in the rare other cases."""
    kind = type(value)
    if kind is dict and all(type(key) is str and key.isascii() for key in value):  # others sort as UTF-16
        return {key: item if type(item) is str else _plain(item) for key, item in value.items()}
    if kind is list:
        return [_plain(item) for item in value]
    if kind in (int, float) and abs(value) < 2**53 and (value == 0 or abs(value) >= 1e-4):  # needs no exponent
        return int(value) if value == int(value) else value
    if kind in (str, bool):
        return value
    raise _NotPlain


def canonical_bytes(value: Any) -> bytes:
    try:
        return _write(_plain(value)).encode()
    except (_NotPlain, UnicodeEncodeError):
        return rfc8785.dumps(value)


def digest_of_bytes(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def digest_of(value: Any) -> str:
    return digest_of_bytes(canonical_bytes(value))
