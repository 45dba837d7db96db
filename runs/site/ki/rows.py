"""A run as a row of the kernelindex.com-compatible API, and the models that its replies share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from django.utils import timezone
from pydantic import Field
from pydantic_core import from_json

from runs import __version__
from runs.evidence.levels import EvidenceLevel, is_stale
from runs.evidence.ranking import RankCandidate, too_close_to_call
from runs.manifests import primary_measurement
from runs.manifests.specs.implementation import ImplementationSpec
from runs.manifests.specs.run import UNSTATED_MOMENT, RunSpec
from runs.replies.base import ApiModel, Moment
from runs.replies.run import PrimaryMeasurement
from runs.replies.values import Link, Number
from runs.site import hooks
from runs.site.browse.details import primary_record
from runs.site.browse.operations import BASELINES
from runs.site.catalog.cautions import advisories_of, cautions_of
from runs.site.catalog.queries import RUNS_WITH_RELATED
from runs.site.models import Run

POLICY_VERSION = f"kernelindex-{__version__}"
RUNS = RUNS_WITH_RELATED.public().select_related("version").defer("metadata")


class KiReply(ApiModel):
    generated_at: Moment = Field(default_factory=timezone.now)


class KiHardware(ApiModel):
    model: str
    architecture: str | None


class KiLicence(ApiModel):
    declared: str | None
    concluded: str | None


class KiInstall(ApiModel):
    kind: str
    command: str


class KiHead(ApiModel):
    run_id: str
    implementation: Link
    primary: PrimaryMeasurement | None
    caveats: list[str] = Field(description="Its cautions.")


class KiRow(KiHead):
    project: Link
    operation: Link
    workload_summary: str
    revision: str | None
    framework: str | None
    language: str | None
    last_tested_at: Moment | None
    indexed_at: Moment
    rank: int | None
    cohort_size: int
    sol_score: Number | None
    attestations: int
    baseline: bool
    tied_with_previous: bool = Field(description="Too close to call against the row before it.")
    source_available: bool
    installable: bool
    stale: bool
    disputed: bool
    hardware: KiHardware
    evidence: EvidenceLevel
    license: KiLicence = Field(description="Of its code.")
    install: KiInstall | None
    match: Literal["exact"] = "exact"
    mismatches: list[dict[str, str]] = []

    @property
    def head(self) -> KiHead:
        return KiHead(**{name: getattr(self, name) for name in KiHead.model_fields})


def stated(moment: datetime) -> datetime | None:
    """Return the date and time, or None if it is the placeholder for an unstated one."""
    return None if moment == UNSTATED_MOMENT else moment


def operation_of(run: Run) -> Link:
    return Link(name=run.group.copy.operation_name, slug=run.group.copy.operation_slug)


def rows_of(runs: Sequence[Run]) -> list[KiRow]:
    """Return a row for each run, in the order given. The runs must come from the `RUNS` queryset."""
    advisories, today, rows = advisories_of(run.group for run in runs), timezone.now().date(), []
    attestations = [count([run.pk for run in runs if run.is_attested]) for count in hooks.attestation_counters]
    for run, before in zip(runs, [None, *runs], strict=False):
        own, group = run.copy, run.group
        spec = RunSpec.model_validate(from_json(run.canonical)["spec"])
        code = ImplementationSpec.model_validate(from_json(run.version.canonical)["spec"])
        installs = (variant.install for variant in code.build_variants or ())
        install = next((KiInstall(kind=one.kind, command=one.command) for one in installs if one.command), None)
        environment = from_json(group.specs)[3]["spec"]
        architecture = environment["hardware"]["architecture"]
        rows.append(
            KiRow(
                run_id=str(run.uuid),
                implementation=Link(name=own.implementation_name, slug=own.implementation_slug),
                primary=primary_record(primary_measurement(spec)),
                caveats=list(map(str, cautions_of(run, group, advisories))),
                project=Link(name=own.project_name, slug=own.project_slug),
                operation=operation_of(run),
                workload_summary=group.copy.workload_label,
                revision=own.revision,
                framework=environment["software"].get("framework", {}).get("name"),
                language=None if code.callable.language == "unknown" else code.callable.language,
                last_tested_at=stated(run.observed_at),
                indexed_at=run.published_at,
                rank=run.rank,
                cohort_size=group.size,
                sol_score=((spec.source_native and spec.source_native.metrics) or {}).get("sol_score"),
                attestations=sum(counts.get(run.pk, 0) for counts in attestations),
                baseline=own.timeable or own.implementation_name.lower() in BASELINES,
                tied_with_previous=before is not None and _are_tied(run, before),
                source_available=bool(own.code_digest),
                installable=install is not None,
                stale=is_stale(max(run.observed_at, run.reverified_at or run.observed_at), today),
                disputed=bool(run.dispute_reason),
                hardware=KiHardware(
                    model=group.copy.gpu_name, architecture=None if architecture == "unknown" else architecture
                ),
                evidence=EvidenceLevel(run.evidence),
                license=KiLicence(declared=code.licensing.declared, concluded=code.licensing.concluded),
                install=install,
            )
        )
    return rows


def _are_tied(*runs: Run) -> bool:
    """Return whether two runs are ranked in the same group and are too close to call."""
    if runs[0].group.key != runs[1].group.key or not all(run.rank for run in runs):
        return False
    return too_close_to_call(
        *(RankCandidate("", run.value or 0, (run.range_low or 0, run.range_high or 0)) for run in runs)
    )
