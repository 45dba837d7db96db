"""Ten of KernelBench's pinned runs, so that a new site has something to show."""

from pathlib import Path

from runs.importers.base import Entry
from runs.importers.kernelbench.baselines import pinned_file, read_levels
from runs.importers.kernelbench.index import shipped_index
from runs.manifests.documents import load_json

STARTER_FILE = Path(__file__).with_name("starter.json")


def starter_entries() -> list[Entry]:
    files = load_json(STARTER_FILE.read_bytes())["files"]
    items = (item for name, levels in files.items() for item in read_levels(levels, pinned_file(name, shipped_index())))
    return [item for item in items if isinstance(item, Entry)]
