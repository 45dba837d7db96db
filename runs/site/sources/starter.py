from runs.importers.kernelbench.starter import starter_entries
from runs.site.catalog.publish import publish
from runs.site.models import Run
from runs.site.sets.publishing import collect_baselines


def publish_starter_runs() -> str | None:
    """Publish the shipped KernelBench runs into an empty catalogue, and return a line for the operator.

    Runs are never deleted, so an empty table means a catalogue that never had one.
    """
    if Run.objects.exists():
        return None
    report = publish(starter_entries())
    collect_baselines()
    return f"Published {report.created} starter runs from KernelBench."
