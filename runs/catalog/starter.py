from runs.catalog.publish import publish
from runs.importers.kernelbench.starter import starter_entries
from runs.models import Run


def publish_starter_runs() -> str | None:
    """Runs are never deleted, so an empty table means a catalogue that never held one."""
    if Run.objects.exists():
        return None
    return f"Published {publish(starter_entries()).created} starter runs from KernelBench."
