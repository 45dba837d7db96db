"""Parses references to a run, which are its id or its digest."""

import re
from uuid import UUID

Reference = UUID | str
REFERENCE_PATTERN = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|sha256:[0-9a-fA-F]{64}"


def parse_reference(text: str) -> Reference:
    """Return the id or digest, from text that matches `REFERENCE_PATTERN`."""
    return text.lower() if text.startswith("sha256:") else UUID(text)


def reference_in(text: str) -> Reference | None:
    """Return the run that a pasted id, digest or address names."""
    match = re.search(REFERENCE_PATTERN, text)
    return parse_reference(match[0]) if match else None
