from typing import Any

from kernelindex.revision import public_write
from runs.importers.kernelbench.advisories import shipped_advisories
from runs.models import Advisory


def save_advisory(advisory: Advisory) -> None:
    with public_write():
        advisory.save()


def add_shipped_advisories(apps: Any = None, **signal: Any) -> None:
    """After each migration. One that a curator has edited or taken back is left as it is."""
    try:
        stored = apps.get_model("runs", "Advisory") if apps else Advisory
    except LookupError:  # migrated backwards
        return
    present = set(stored.objects.values_list("shipped_as", flat=True))
    stored.objects.bulk_create(
        stored(definition_digest=digest, shipped_as=digest, **advisory._asdict())
        for digest, advisory in shipped_advisories().items()
        if digest not in present
    )
