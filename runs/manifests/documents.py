"""JSON and YAML bytes as plain values, without the silent losses of the stock loaders."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from runs.manifests.faults import Fault, InvalidDocument, Location, printable

MAX_DEPTH = 64
# Aliases let a few lines stand for billions of values.
MAX_ALIASED_VALUES = 100_000
# This many characters count as one value, or aliases of one long text could expand to gigabytes.
ALIASED_TEXT_PER_VALUE = 32
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

# Stands for the value of a key given twice, so that it can be reported with its path.
REPEATED = object()
REPEATED_MESSAGE = "this key is given more than once"


def decode_text(content: bytes) -> str:
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise InvalidDocument.because(f"not {encoding.upper()} text at byte {error.start}; save it as UTF-8") from None
    if not text.strip():
        raise InvalidDocument.because("the file is empty")
    return text


def load_json(content: bytes) -> Any:
    """Parse one JSON value. Repeated keys are refused; NaN and infinities are left for the caller to judge."""
    value = _parse_json(decode_text(content))
    if (error := InvalidDocument(_structure_faults(value, ()))).faults:
        raise error
    return value


def load_documents(content: bytes) -> list[Any]:
    """Parse a JSON value or a stream of YAML documents. A repeated key gets the value `REPEATED`."""
    text = decode_text(content)
    if text.lstrip()[0] not in "{[":
        return _YamlReader(text).documents()
    try:
        return [_parse_json(text)]
    except InvalidDocument as json_error:
        try:
            return _YamlReader(text).documents()  # flow-style YAML starts with a bracket too
        except InvalidDocument:
            raise json_error from None


def _mark_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        mapping[key] = REPEATED if key in mapping else value
    return mapping


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_mark_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        unfinished = re.fullmatch(r"[\w.+-]*\s*", text[error.pos :]) and text.lstrip()[0] in "{["
        if (unfinished and error.msg != "Extra data") or error.msg.startswith("Unterminated string"):
            raise InvalidDocument.because(f"the JSON stops short at {place}; the file looks truncated") from None
        raise InvalidDocument.because(f"not valid JSON at {place}: {error.msg}") from None
    except RecursionError:
        raise InvalidDocument.because(TOO_DEEP) from None
    except ValueError:
        raise InvalidDocument.because("holds a number with thousands of digits") from None


def _structure_faults(value: Any, path: Location) -> Iterator[Fault]:
    if value is REPEATED:
        yield Fault(path, REPEATED_MESSAGE)
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise InvalidDocument.because(TOO_DEEP)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _structure_faults(item, (*path, key))


_YAML_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}


def _plain_scalar(text: str) -> Any:
    """Convert an unquoted scalar by YAML 1.2's core schema, which agrees with JSON.

    PyYAML follows 1.1, which would turn dates and `no` into other types.
    """
    if text in _YAML_WORDS:
        return _YAML_WORDS[text]
    if re.fullmatch(r"[-+]?[0-9]{1,400}", text):
        return int(text)
    if re.fullmatch(r"0o[0-7]{1,400}|0x[0-9a-fA-F]{1,300}", text):
        return int(text, 0)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", text):
        return float(text)
    if re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", text):
        return float(text.replace(".", ""))
    return text


class _YamlReader:
    """Builds values from PyYAML's events, so that limits apply before anything large exists."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0
        self.aliased_values = 0

    def documents(self) -> list[Any]:
        try:
            self.events = yaml.parse(self.text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
            starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
            documents = [self._value(next(self.events), 0) for _ in starts]
        except yaml.MarkedYAMLError as error:
            raise self._refusal(error.problem_mark, f"not valid YAML: {error.problem}") from None
        except yaml.YAMLError as error:
            raise InvalidDocument.because(f"not valid YAML: {str(error).splitlines()[0]}") from None
        return [document for document in documents if document is not None]

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._refusal(event.start_mark, f"the tag {printable(event.tag)} is not allowed")
        before = self.values
        self.values += 1 + len(getattr(event, "value", "")) // ALIASED_TEXT_PER_VALUE
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain_scalar(event.value)
        elif depth >= MAX_DEPTH:
            raise self._refusal(event.start_mark, TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(child, depth + 1) for child in self._children()]
        else:
            pairs = [(self._key(key), self._value(next(self.events), depth + 1)) for key in self._children()]
            value = _mark_repeats(pairs)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.values - before)
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _key(self, event: Any) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._refusal(event.start_mark, "a key must be plain text")
        self.values += len(event.value) // ALIASED_TEXT_PER_VALUE
        return str(event.value)

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self._refusal(event.start_mark, f"the alias *{printable(event.anchor)} has no earlier anchor")
        value, size = self.anchors[event.anchor]
        self.values += size
        self.aliased_values += size
        if self.aliased_values > MAX_ALIASED_VALUES:
            raise self._refusal(event.start_mark, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        return value

    @staticmethod
    def _refusal(mark: Any, message: str) -> InvalidDocument:
        return InvalidDocument.because(f"line {mark.line + 1}, column {mark.column + 1}: {message}")
