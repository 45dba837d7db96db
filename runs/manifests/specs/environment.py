from runs.manifests.fields import Digest, Part, Positive, Text100, Text200, Text500, Token, Watts


class Hardware(Part):
    vendor: Token
    product: Text200
    architecture: Token
    form_factor: Text100 | None = None
    memory_bytes: Positive | None = None
    count: Positive | None = None
    interconnect: Text200 | None = None

    @property
    def exact_name(self) -> str:
        """The product with its variant, since an H100 PCIe is not an H100 80GB HBM3."""
        return f"{self.product} {self.form_factor}" if self.form_factor else self.product


class Framework(Part):
    name: Token
    version: Text100


class Software(Part):
    operating_system: Text200 | None = None
    kernel: Text200 | None = None
    driver: Text100 | None = None
    cuda_toolkit: Text100 | None = None
    compiler: Text200 | None = None
    framework: Framework | None = None
    libraries: dict[Token, Text100] | None = None


class Settings(Part):
    clocks_locked: bool | None = None
    power_limit_watts: Watts | None = None
    persistence_mode: bool | None = None
    ecc_enabled: bool | None = None
    environment_variables: dict[Text200, Text500] | None = None


class EnvironmentSpec(Part):
    hardware: Hardware
    software: Software
    settings: Settings | None = None
    image_digest: Digest | None = None
