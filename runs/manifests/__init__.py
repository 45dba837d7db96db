"""Manifests of `kernelindex.dev/v1alpha1`: their kinds, parsing, canonical bytes and digests."""

from runs.manifests.comparison import Primary, comparison_key, primary_measurement
from runs.manifests.digests import canonical_bytes, digest_of, digest_of_bytes
from runs.manifests.faults import Fault, InvalidDocument
from runs.manifests.kinds import (
    API_VERSION,
    BenchmarkProtocol,
    BenchmarkRun,
    ExecutionEnvironment,
    ImplementationRevision,
    Manifest,
    OperationSpec,
    SoftwareProject,
    WorkloadCase,
    WorkloadSuite,
    parse_manifest,
    read_manifests,
)
