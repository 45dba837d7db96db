"""How a run is named in an address."""

import re
from uuid import UUID

from django.urls import register_converter

from runs.records.queries import Reference


class RunReference:
    regex = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|sha256:[0-9a-fA-F]{64}"

    def to_python(self, value: str) -> Reference:
        return value.lower() if value.startswith("sha256:") else UUID(value)

    def to_url(self, value: Reference) -> str:
        return str(value)


register_converter(RunReference, "run")


def reference_in(text: str) -> Reference | None:
    """The run that a pasted id, digest or address names."""
    match = re.search(RunReference.regex, text)
    return RunReference().to_python(match[0]) if match else None


def run_path(run_id: UUID) -> str:
    """`reverse("run")` without its cost, for tables of runs."""
    return f"/runs/{run_id}"
