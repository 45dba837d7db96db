"""Limits on a new run's fields. They are not in the schemas, since runs stored earlier must still load."""

import re
from functools import lru_cache

from pydantic_core import to_json

from runs.importers.base import Entry, UnusableEntry
from runs.manifests import Manifest
from runs.manifests.faults import printable

MAX_TOKEN_LENGTH = 200  # a dtype, an axis's name, a unit and the like
MAX_AXES = 100
MAX_MANIFEST_BYTES = 2**19

_LONG_TOKEN = re.compile(rf'"(?<!"description":")([a-z][a-z0-9_]{{{MAX_TOKEN_LENGTH}}})')
# Control characters, as JSON escapes them or as they are, and the marks that reverse a line's direction.
_CONTROL = re.compile(r"(?<!\\)(?:\\\\)*\\(?:u00[01]|[bf])|[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def check_fields(entry: Entry) -> None:
    """Raise `UnusableEntry` if a manifest or a setting of the entry is past a limit or has a control character."""
    subject, implementation = entry.subject, entry.implementation
    for item in subject.workload_facts.settings:
        if isinstance(item.value, str) and _CONTROL.search(to_json(item.value).decode()):
            raise UnusableEntry(f"{item.name} has a control character: “{printable(item.value, 40)}”")
    if fault := _fault_in(entry.run):
        raise UnusableEntry(fault)
    for part in (
        entry.protocol,
        entry.environment,
        subject.definition,
        subject.workload,
        implementation.revision,
        implementation.project,
    ):
        if fault := _fault_in_shared(part):
            raise UnusableEntry(fault)


def _fault_in(manifest: Manifest) -> str:
    """Return a message for the first limit that the manifest breaks, or "" if it breaks none."""
    text, kind = manifest.text, manifest.kind
    if len(text) > MAX_TOKEN_LENGTH and (found := _LONG_TOKEN.search(text)):
        return (
            f"its {kind} has “{found[1][:20]}…”, and a name such as a dtype has at most {MAX_TOKEN_LENGTH} characters"
        )
    if len(getattr(manifest.spec, "axes", ())) > MAX_AXES:
        return f"its {kind} has more than {MAX_AXES} axes"
    if len(text) > MAX_MANIFEST_BYTES:
        return f"its {kind} is larger than {MAX_MANIFEST_BYTES // 2**10} KiB"
    hardware = getattr(manifest.spec, "hardware", None)
    name = manifest.title + (hardware.exact_name if hardware else "")
    if re.search(r"[\t\r\n]", name):
        return f"its {kind} has a control character in the name “{printable(name, 40)}”"
    if ("\\" in text or not text.isascii() or "\x7f" in text) and (found := _CONTROL.search(text)):
        return (
            f"its {kind} has a control character after “{printable(text[max(found.start() - 30, 0) : found.start()])}”"
        )
    return ""


# Cached, for the manifests that many runs share.
_fault_in_shared = lru_cache(maxsize=256)(_fault_in)
