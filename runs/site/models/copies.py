"""Denormalised copies of the unchanging rows that runs and groups point at, so that pages need no joins."""

from datetime import date
from uuid import UUID

from runs.evidence.families.base import Computation
from runs.evidence.limits import Limit
from runs.evidence.work import Work
from runs.importers.facts import Facts


class GroupCopy(Facts):
    operation_name: str
    operation_slug: str
    operation_label: str | None = None
    family: str
    definition_digest: str
    reference_url: str | None = None
    changed_on: date | None = None
    workload_id: UUID
    workload_digest: str
    workload_label: str
    gpu_name: str
    gpu_slug: str
    # Inputs to the checks for a time that the hardware could not reach.
    work: Work
    stated_gpu: str
    gpu_count: int = 1
    # Where a benchmark's code says what its least work is.
    benchmark: str | None = None
    computation: Computation | None = None
    limit: Limit | None = None
    scope: str | None = None


class RunCopy(Facts):
    implementation_name: str
    implementation_slug: str
    revision: str | None = None
    code_digest: str | None = None
    code_licence: str | None = None
    code_url: str | None = None
    timeable: bool = False
    project_name: str
    project_slug: str
    file: str
    file_digest: str
    file_url: str | None = None
    commit: str | None = None
    parser_version: str
