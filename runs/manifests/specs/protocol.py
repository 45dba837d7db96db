from runs.manifests.fields import (
    Commit,
    Duration,
    Natural,
    Part,
    Positive,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
    Watts,
)


class Harness(Part):
    name: Text200
    version: Text100 | None = None
    repository: Text2000 | None = None
    commit: Commit | None = None


class Method(Part):
    timer: Token
    synchronization: Token | None = None
    compile_included: bool | None = None
    setup_included: bool | None = None
    warmup_iterations: Natural | None = None
    warmup_duration: Duration | None = None
    measured_iterations: Positive | None = None
    samples: Positive | None = None
    input_regeneration: Token | None = None
    outlier_policy: Text500 | None = None
    primary_statistic: Token


class CorrectnessPolicy(Part):
    reference: Text500
    comparator: Token


class DevicePolicy(Part):
    clocks_locked: bool | None = None
    power_limit_watts: Watts | None = None
    persistence_mode: bool | None = None


class Comparability(Part):
    family: Token
    notes: Text1000 | None = None


class ProtocolSpec(Part):
    harness: Harness
    measurement: Method
    correctness: CorrectnessPolicy | None = None
    device_policy: DevicePolicy | None = None
    comparability: Comparability | None = None
