"""The machine that a file was timed on, as a protocol and an environment."""

from dataclasses import dataclass
from functools import lru_cache

from runs.importers.base import Batch
from runs.importers.fitting import checked_hardware, describe_machine
from runs.importers.inputs import InputFile
from runs.importers.kernelbench import upstream
from runs.importers.kernelbench.checkout import machine_of
from runs.manifests import BenchmarkProtocol, ExecutionEnvironment
from runs.manifests.faults import printable
from runs.manifests.fields import slugify

PROTOCOL_FAMILY = "kernelbench_baseline_timing"
_CURATED_TITLES = {"H100_Modal": "Modal", "H100_PCIe_LambdaLabs": "Lambda Labs"}
# Inside the digest of every curated run.
_CURATED_NOTES = (
    "Mean of 100 timed forward passes (CUDA events, warm-up excluded) of the reference module on fixed inputs; "
    "the 95% interval is the mean's, from the reported standard deviation. The upstream JSON records no torch or "
    "CUDA version. Comparable only within one problem and one timing host."
)


@dataclass(frozen=True)
class Machine:
    source: str
    label: str | None

    @property
    def is_curated(self) -> bool:
        return self.source == upstream.SLUG and self.label in _CURATED_TITLES

    @property
    def title(self) -> str | None:
        return _CURATED_TITLES[self.label] if self.label and self.is_curated else self.label


def machine_for(file: InputFile, batch: Batch) -> Machine:
    """Return the machine that `--machine` names, or else the one in the file's path. It may be unnamed."""
    from_path = machine_of(file.path) if file.path else None
    return Machine(batch.options.source, batch.options.machine or (from_path and printable(from_path, 80)))


@lru_cache(maxsize=64)
def protocol_of(machine: Machine) -> BenchmarkProtocol:
    """Build the protocol for a machine's runs.

    Its notes name the source and the machine, which keeps two machines with the same GPU model in separate groups. The
    curated machines share fixed notes.
    """
    notes = (
        f"Mean of timed forward passes on {describe_machine(machine.source, machine.label)}. The file records no "
        "timer, precision or software version. Comparable only within one problem on that machine."
    )
    spec = {
        "harness": {"name": "KernelBench timing scripts", "repository": upstream.URL},
        "measurement": {
            "timer": "cuda_events" if machine.is_curated else "harness_reported",
            "primaryStatistic": "mean",
        },
        "comparability": {
            "family": PROTOCOL_FAMILY,
            "notes": _CURATED_NOTES if machine.is_curated else notes,
        },
    }
    return BenchmarkProtocol.build(spec, name="kernelbench-timing-v1", title="KernelBench baseline timing")


@lru_cache(maxsize=64)
def environment_of(machine: Machine, gpu: str) -> ExecutionEnvironment:
    hardware = checked_hardware(gpu)
    title = f"KernelBench host · {hardware.exact_name.removeprefix('NVIDIA ')} ({machine.title or 'unnamed'})"
    name = slugify(f"kernelbench-{machine.label or 'unnamed'}")
    return ExecutionEnvironment.build({"hardware": hardware.as_json(), "software": {}}, name=name, title=title)
