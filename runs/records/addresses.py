"""How runs and groups are named in an address."""

import re
from urllib.parse import quote
from uuid import UUID

from django.urls import register_converter

Reference = UUID | str  # a run's id or its digest
UNSTATED_PASS = "unstated"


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


def workload_code(digest: str) -> str:
    return digest[7:23]


def group_path(operation: str, gpu: str, timed_pass: str, workload_digest: str, key: str) -> str:
    """The operation's page, with this GPU, pass and workload chosen."""
    chosen = f"hardware={gpu}&pass={quote(timed_pass or UNSTATED_PASS, safe='')}"
    return f"/operations/{operation}?{chosen}&workload={workload_code(workload_digest)}&group={key[7:15]}"
