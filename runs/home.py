"""The folder for what KernelIndex keeps on this machine."""

import os
from pathlib import Path

import platformdirs

# `make run` keeps its state in the clone, and commands run from that clone should see the same catalogue.
CLONE_STATE = Path(__file__).resolve().parents[1] / ".state"


def home_folder() -> Path:
    """Return `KERNELINDEX_HOME` or its default, after making it. Raises OSError."""
    default = CLONE_STATE if CLONE_STATE.is_dir() else platformdirs.user_data_path("kernelindex", appauthor=False)
    folder = Path(os.environ.get("KERNELINDEX_HOME") or default).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
