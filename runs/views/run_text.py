"""A run record as the text of its page. Formatting here, not in the template, halves the time to render it."""

from typing import Any

from django.utils.safestring import SafeString
from pydantic_core import to_json

from runs.citations import FORMATS, Citation, dataset_markup
from runs.evidence.quantities import Scale, quantity
from runs.evidence.ranking import Profile
from runs.records.addresses import run_path
from runs.records.run import Pair, PrimaryMeasurement, RunRecord
from runs.rendering.text import dotted, plain, unranked_because
from runs.views import group_text
from runs.views.definitions import Line, Link, definitions
from runs.views.trust_text import cautions, folded_checks

_PROFILES = {Profile.SOURCE_NATIVE: "source-native comparison", Profile.STRICT_EXACT: "strict exact comparison"}
_SCRIPT_SAFE = str.maketrans({"<": "\\u003c", ">": "\\u003e", "&": "\\u0026"})


def page_text(record: RunRecord, citation: Citation) -> dict[str, Any]:
    run, source, hardware = record.run, record.provenance.source, record.hardware
    path = run_path(run.id)
    observed = f"observed {run.observed_at.date()}" if run.date_stated else "observation date not stated"
    rank = f"Rank {record.cohort.rank} in its comparison group" if record.cohort.rank else "Not ranked"
    native = (record.source_native_metrics or {}).items()
    return {
        "record": record,
        "path": path,
        "title": citation.title,
        "description": citation.note,
        "permalink": citation.url,
        "place": dotted([hardware.name, hardware.machine or "unnamed machine", record.timed_pass]),
        "subtitle": dotted([record.workload.label, f"run {str(run.id)[:13]}…"]),
        "operation_url": record.cohort.url,
        "corrected": any(value for name, value in record.lifecycle if name != "stale"),
        "status_class": "passed" if run.status == "passed" else "failed",
        "status": run.status.replace("_", " "),
        "evidence": record.evidence.capitalize(),
        "figure": _figure(record.primary, record.provenance.rounding_step) if record.primary else None,
        "beside": _beside_the_time(record),
        "standing": dotted([rank, _PROFILES[record.cohort.profile], observed]),
        "native": dotted(f"{name.replace('_', ' ')} {plain(value)}" for name, value in native),
        "cautions": cautions(record.checks, record.advisories),
        "checks": folded_checks(record.checks),
        "group": _group(record),
        "identity": definitions(_identity(record)),
        "short_digest": f"{run.digest[:30]}…",
        "correctness": _correctness(record),
        "workload": definitions(_workload(record)),
        "arguments": definitions(
            (item.name, plain(item.value) + " (default)" * item.is_default) for item in record.workload.arguments
        ),
        "measurements": definitions(
            (
                dotted([item.metric, item.statistic]),
                dotted([quantity(item.value, item.unit), f"n={item.sample_count}" if item.sample_count else None]),
            )
            for item in record.measurements
        ),
        "protocol": definitions(_lines(record.protocol)),
        "environment": definitions(
            [
                *_lines(record.environment),
                ("machine", hardware.machine or "not named"),
                ("its other runs", Link(hardware.name, f"/gpus/{hardware.slug}")),
            ]
        ),
        "provenance": definitions(_provenance(record)),
        "manifest": to_json(record.manifest, indent=2).decode(),
        "citations": [
            (extension, style.label, style.write(citation).strip("\n")) for extension, style in FORMATS.items()
        ],
        "published": dotted([f"Published {run.published_at.date()}", source.name, source.license or "licence unknown"]),
        "markup": SafeString(to_json(dataset_markup(record, citation)).decode().translate(_SCRIPT_SAFE)),
    }


def _figure(primary: PrimaryMeasurement, rounding_step: float | None) -> dict[str, str | None]:
    scale, interval = Scale.of(primary.value, primary.unit), primary.uncertainty
    spread, sentences = None, []
    if interval:
        half = (interval.high - interval.low) / 2
        spread = f"±{scale.number(half)}"
        sentences.append(
            f"95% interval {scale.span(interval.low, interval.high, 2)} (±{quantity(half, primary.unit)})."
        )
    else:
        sentences.append("The source gives no interval.")
    if rounding_step:
        step = f"The source rounds to {plain(rounding_step / scale.size)} {scale.unit}"
        coarse = interval and interval.high - interval.low < rounding_step
        sentences.append(f"{step}, so the figure is less exact than that suggests." if coarse else f"{step}.")
    statistic = f"{primary.statistic} of {primary.sample_count}" if primary.sample_count else primary.statistic
    return {
        "number": scale.number(primary.value),
        "unit": scale.unit,
        "detail": dotted([spread, statistic]),
        "interval": " ".join(sentences),
    }


def _beside_the_time(record: RunRecord) -> str:
    stated = {(item.metric, item.statistic): quantity(item.value, item.unit) for item in record.measurements}
    low, high = stated.get(("latency", "p20")), stated.get(("latency", "p80"))
    peak = next((value for (metric, _), value in stated.items() if metric == "peak_memory"), None)
    return dotted([f"p20 {low}, p80 {high}" if low and high else None, peak and f"peak memory {peak}"])


def _group(record: RunRecord) -> dict[str, Any]:
    cohort, primary, run_id = record.cohort, record.primary, record.run.id
    ranked = cohort.leaders
    own = next((run for run in ranked if run.id == run_id), None)
    text: dict[str, Any] = {"size": f"{cohort.size:,} ranked run{'s' * (cohort.size != 1)}"}
    if own:
        text |= {"verdict": own.verdict.value, "label": group_text.VERDICT_LABELS[own.verdict]}
        text["margin"] = group_text.margin(own, ranked)
    else:
        text |= {"verdict": "unranked", "label": "Not ranked"}
        text["margin"] = f"This run is not ranked because {unranked_because(cohort.ineligible_reasons)}."
    if primary and ranked:
        text["rows"] = group_text.table_rows(ranked, primary.unit, run_id)
        text["chart"] = group_text.chart(ranked, primary.unit, f"{primary.statistic} {primary.metric}", run_id)
        text["more"] = cohort.size > len(ranked)
    return text


def _lines(pairs: list[Pair]) -> list[Line]:
    return [(pair.key, pair.value) for pair in pairs]


def _identity(record: RunRecord) -> list[Line]:
    source = record.provenance.source
    return [
        ("implementation", Link(record.implementation.name, f"/implementations/{record.implementation.slug}")),
        ("project", record.project.name),
        ("revision", record.implementation.revision or "unknown"),
        ("workload", record.workload.label),
        ("comparison key", f"{record.cohort.comparison_key[:23]}…"),
        ("source", Link(source.name, f"/sources/{source.slug}")),
        ("external id", source.external_id),
    ]


def _correctness(record: RunRecord) -> dict[str, Any]:
    status, checked = record.run.status.replace("_", " "), record.correctness
    if checked is None:
        return {"sentence": f"Marked {status} by the source; the correctness policy was not published."}
    figures = {
        "max absolute error": checked.max_absolute_error,
        "max relative error": checked.max_relative_error,
        "matched ratio": checked.matched_ratio,
    }
    lines = [(name, f"{value:.3g}") for name, value in figures.items() if value is not None]
    return {
        "sentence": f"Marked {status} by the source.",
        "lines": definitions([("comparator", checked.comparator), *lines]),
    }


def _workload(record: RunRecord) -> list[Line]:
    workload = record.workload
    return [
        *((name, str(size)) for name, size in workload.axes.items()),
        *_lines(workload.tensors),
        *_lines(workload.scalars),
        *((f"definition {pair.key}", pair.value) for pair in workload.tolerance),
    ]


def _provenance(record: RunRecord) -> list[Line]:
    origin, operation = record.provenance, record.operation
    code = operation.reference_url
    return [
        ("source file", Link(origin.file, origin.file_url) if origin.file_url else origin.file),
        ("commit", origin.commit or "not stated"),
        ("snapshot digest", origin.snapshot_digest),
        ("figures last changed", str(origin.figures_changed_on or "")),
        ("reference code", Link(code.rpartition("/")[2], code) if code else None),
        ("code last changed", str(operation.changed_on or "")),
        ("harness version", origin.harness_version),
        ("flagged by the harness", ", ".join(origin.harness_flags)),
        ("read by", origin.parser_version),
    ]
