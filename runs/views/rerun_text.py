"""Reruns and raw samples on a run's page."""

from typing import Any

from runs.evidence.levels import AGREES_WITHIN_PERCENT, Agreement
from runs.evidence.quantities import quantity
from runs.records.run import RerunRecord, RunRecord
from runs.rendering.charts import histogram_chart

_OUTCOMES = {
    Agreement.AGREES: f"It agrees with the original within {AGREES_WITHIN_PERCENT}%.",
    Agreement.DISAGREES: f"It disagrees with the original by more than {AGREES_WITHIN_PERCENT}%.",
    Agreement.OTHER_HARDWARE: "It ran on other hardware, so it verifies nothing.",
}


def _outcome(rerun: RerunRecord) -> str:
    return "It was taken back, and counts for nothing." if rerun.taken_back else _OUTCOMES[rerun.outcome]


def rerun_text(record: RunRecord, site: str) -> dict[str, Any]:
    bins = record.histogram
    return {
        "command": f"kernelindex reproduce {record.run.digest} --site {site}" if record.timeable else None,
        "reruns": [(rerun, quantity(rerun.value), _outcome(rerun)) for rerun in record.reruns],
        "disagreements": ", ".join(
            quantity(item.value)
            for item in record.reruns
            if item.outcome is Agreement.DISAGREES and not item.taken_back
        ),
        "rerun_outcome": _outcome(record.rerun_of) if record.rerun_of else None,
        "histogram": histogram_chart(bins.low, bins.high, bins.counts) if bins else None,
    }
