"""Starts the child, holds it to its time limit, and reads what it found. It is no sandbox."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from runs.harness import HarnessFailed
from runs.manifests.faults import printable

WARM_UP = 10
TRIALS = 100
TIME_LIMIT_SECONDS = 1200
_SECRETS = re.compile(r"KERNELINDEX_.*|.*(_URL|KEY|SECRET|TOKEN|PASSWORD)")


@dataclass(frozen=True)
class Measured:
    machine: dict[str, Any]
    samples: list[int]
    error: float | None  # of the compiled output against the eager one


def describe_machine(device: str) -> dict[str, Any]:
    """Also the check that PyTorch and the device are there."""
    machine: dict[str, Any] = _child(b"", {"device": device, "trials": 0}, 300)["machine"]
    return machine


def time_problem(
    code: bytes, compile_options: dict[str, str] | None, device: str, seconds: float, trials: int = TRIALS
) -> Measured:
    order = {"device": device, "compile": compile_options, "warm_up": WARM_UP, "trials": trials}
    return Measured(**_child(code, order, seconds))


def _child(code: bytes, order: dict[str, Any], seconds: float) -> dict[str, Any]:
    environment = {name: value for name, value in os.environ.items() if not _SECRETS.fullmatch(name)}
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "problem.py").write_bytes(code)
        (folder / "order.json").write_text(json.dumps(order))
        # -P keeps this package's modules from shadowing any that torch imports.
        command = [sys.executable, "-P", str(Path(__file__).with_name("child.py")), name]
        quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **quiet) as child:
            try:
                status = child.wait(seconds)
            except subprocess.TimeoutExpired:
                raise HarnessFailed(
                    f"It did not finish in {seconds:g} seconds. Raise --time-limit to wait longer."
                ) from None
            finally:
                _kill(child)
        if status or not (folder / "result.json").exists():
            raise HarnessFailed(_crash(status))
        result: dict[str, Any] = json.loads((folder / "result.json").read_text())
    if "failure" in result:
        raise HarnessFailed(printable(result["failure"], 400))
    return result


def _kill(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(child.pid, signal.SIGKILL)  # with the compilers that it started
        child.kill()


def _crash(status: int) -> str:
    if status == -9:
        return "The timing process was killed, which most often means too little memory."
    how = f"with {signal.Signals(-status).name}" if -status in list(signal.Signals) else f"with status {status}"
    return f"The timing process crashed {how}."
