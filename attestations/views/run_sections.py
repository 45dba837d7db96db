"""What this app adds to a run's page."""

from typing import Any

from django.http import HttpRequest

from attestations.published import summary
from attestations.vocabulary import AttestationType, Kind
from runs.evidence.gpus import HardwareMatch
from runs.evidence.quantities import quantity
from runs.hooks import RunSection
from runs.records.run import AttestationRecord, RunRecord
from runs.rendering.charts import Mark, range_chart
from runs.rendering.text import dotted, ratio

PLOTTED = 12  # the newest; the list below the chart has them all
PLOTTED_RATIO = 10  # a time further out would squeeze all the others into one spot

_HARDWARE = {
    HardwareMatch.SAME: "the same GPU",
    HardwareMatch.OTHER_VARIANT: "the same model, in another or an unstated variant",
    HardwareMatch.OTHER: "a different GPU",
}


def attestation_text(item: AttestationRecord) -> dict[str, Any]:
    time = quantity(item.observed_ns) if item.observed_ns else None
    return {
        "id": item.id,
        "type": AttestationType(item.type).label,
        "byline": dotted([item.author, item.at.date().isoformat()]),
        "time": f"{time}, {ratio(item.ratio)} the published time" if item.ratio else time,
        "samples": f"{len(ns)}, from {quantity(min(ns))} to {quantity(max(ns))}" if (ns := item.samples_ns) else None,
        "gpu": f"{item.gpu}: {_HARDWARE[item.hardware_match]}" if item.gpu else "not stated",
        "environment_summary": item.environment_summary,
        "body_html": item.body_html,
        "evidence_url": item.evidence_url,
    }


def _plot(record: RunRecord) -> dict[str, Any]:
    published = record.published_ns
    timed = [(item, item.observed_ns) for item in record.attestations if item.observed_ns]
    if not (timed and published):
        return {}
    near = [(item, ns) for item, ns in timed if ns <= published * PLOTTED_RATIO][-PLOTTED:]
    marks = [Mark(f"Published, on {record.hardware.name}", published, published, published, is_subject=True)]
    marks += [Mark(dotted([item.author, item.gpu or "GPU not stated"]), ns, ns, ns) for item, ns in near]
    description = "Attested times against the published one. The list below has the figures."
    return {
        "chart": range_chart(marks, "ns", "time", description) if near else None,
        "left_out": len(timed) - len(near),
    }


def _community(request: HttpRequest, record: RunRecord) -> dict[str, Any]:
    context: dict[str, Any] = {}
    if record.attestations:
        context["attestations"] = [attestation_text(item) for item in record.attestations]
        context |= {"attestation_summary": summary(record.attestations), "attestation_plot": _plot(record)}
    if request.user.is_authenticated:
        own = request.user.contributions.filter(case__run=record.row_id, is_withdrawn=False).select_related(
            "case", "latest"
        )
        context["own_attestations"] = own.filter(case__kind=Kind.ATTESTATION)
    return context


COMMUNITY = RunSection("community", "attestations/run_section.html", _community)
REPORT_LINK = RunSection("closing", "attestations/report_link.html", lambda request, record: {})
