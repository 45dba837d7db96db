"""A run or a result set as a citation. Every format says the same things."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import urljoin

from django.urls import reverse
from pydantic_core import from_json, to_json

from runs.replies.run import RunRecord
from runs.site.catalog.addresses import run_path
from runs.site.models import SetVersion
from runs.text.tables import latex_text
from runs.text.wording import dotted

PUBLISHER = "KernelIndex"


@dataclass(frozen=True)
class Citation:
    key: str
    title: str
    source: str
    note: str
    url: str
    digest: str
    published: date
    accessed: date
    people: tuple[str, ...] = ()  # a set's authors, who take the source's place
    version: int | None = None

    @classmethod
    def of_set(cls, version: SetVersion, permalink: str, accessed: date) -> "Citation":
        """Return the citation of a version of a result set. It quotes no measurement, so it never changes."""
        runs = "1 benchmark run" if version.run_count == 1 else f"{version.run_count:,} benchmark runs"
        return cls(
            key=f"kernelindex-{version.digest[7:19]}",
            title=version.title,
            source="",
            note=f"Version {version.number} of a result set, with {runs}. Digest: {version.digest}",
            url=permalink,
            digest=version.digest,
            published=version.published_at.date(),
            accessed=accessed,
            people=tuple(version.authors),
            version=version.number,
        )

    @classmethod
    def of(cls, record: RunRecord, permalink: str, accessed: date) -> "Citation":
        """Return the citation of a run, with its measurement and any corrections and warnings."""
        operation, hardware = record.operation, record.hardware
        subject = f"{operation.name} ({operation.label})" if operation.label else operation.name
        machine = f" ({hardware.machine})" if hardware.machine else ""
        flags = _corrections(record, permalink)
        title = f"{subject}: {record.implementation.name} on {hardware.name}{machine}"
        if record.timed_pass:
            title += f", {record.timed_pass} pass"
        source = record.provenance.source
        observed = record.run.observed_at.date().isoformat() if record.run.date_stated else "on a date not stated"
        if (changed := record.provenance.figures_changed_on) and changed < record.run.observed_at.date():
            observed += f" with figures unchanged since {changed}"
        sentences = [
            *(f"{flag}: {reason.rstrip('.')}" for flag, reason in flags.items()),
            _measurement(record),
            f"Workload: {record.workload.label}",
            f"Source: {source.name}{f' ({source.license})' if source.license else ''}, observed {observed}",
            f"Evidence: {record.evidence}",
            *(f"Warning: {check.detail.rstrip('.')}" for check in record.checks if check.is_decisive),
            *(str(caution).rstrip(".") for caution in record.cautions if caution.kind == "protocol"),
            *(f"Advisory: {advisory.text.rstrip('.')}" for advisory in record.advisories),
            f"Digest: {record.run.digest}",
        ]
        return cls(
            key=f"kernelindex-{record.run.digest.removeprefix('sha256:')[:12]}",
            title=_one_line("".join(f"[{flag}] " for flag in flags) + title),
            source=_one_line(source.name),
            note=_one_line(". ".join(sentences)),
            url=permalink,
            digest=record.run.digest,
            published=record.run.published_at.date(),
            accessed=accessed,
        )

    def text(self) -> str:
        parts = ("; ".join(self.people), self.title, self.note, f"{PUBLISHER}, {self.published.year}")
        return f"{'. '.join(filter(None, parts))}. {self.url} (accessed {self.accessed}).\n"

    def bibtex(self) -> str:
        fields = {
            "author": " and ".join(map(_bibtex_name, self.people)) or f"{{{latex_text(self.source)}}}",
            "title": f"{{{latex_text(self.title)}}}",
            "year": self.published.year,
            **({"version": self.version} if self.version else {}),
            "howpublished": PUBLISHER,
            "url": self.url,
            "urldate": self.accessed,
            # Classic styles ignore url and urldate, so the note has them too.
            "note": latex_text(f"{self.note}. {self.url}, accessed {self.accessed}"),
        }
        return f"@misc{{{self.key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}\n"

    def ris(self) -> str:
        tags = {
            "TY": "DATA",
            "ID": self.key,
            "TI": self.title,
            # The comma marks a name as an organisation's.
            "AU": "\r\nAU  - ".join(self.people) or self.source.replace(",", "") + ",",
            **({"ET": self.version} if self.version else {}),
            "PB": PUBLISHER,
            "PY": self.published.year,
            "DA": f"{self.published:%Y/%m/%d}",
            "UR": self.url,
            "AN": self.digest,
            "N1": self.note,
            "Y2": f"{self.accessed:%Y/%m/%d}",
            "ER": "",
        }
        return "".join(f"{tag}  - {value}\r\n" for tag, value in tags.items())

    def csl(self) -> str:
        item = {
            "id": self.key,
            "type": "dataset",
            "title": self.title,
            "author": [{"literal": name} for name in self.people or [self.source]],
            **({"version": str(self.version)} if self.version else {}),
            "publisher": PUBLISHER,
            "issued": _date_parts(self.published),
            "accessed": _date_parts(self.accessed),
            "URL": self.url,
            "number": self.digest,
            "note": self.note,
        }
        return to_json([item], indent=2).decode() + "\n"


@dataclass(frozen=True)
class Format:
    label: str
    media_type: str
    write: Callable[[Citation], str]

    def write_all(self, citations: Iterable[Citation]) -> str:
        texts = [self.write(citation) for citation in citations]
        if self.write is Citation.csl:
            return to_json([item for text in texts for item in from_json(text)], indent=2).decode() + "\n"
        return "\n".join(texts)


FORMATS = {
    "txt": Format("Plain text", "text/plain", Citation.text),
    "bib": Format("BibTeX", "application/x-bibtex", Citation.bibtex),
    "ris": Format("RIS", "application/x-research-info-systems", Citation.ris),
    "json": Format("CSL-JSON", "application/vnd.citationstyles.csl+json", Citation.csl),
}


def dataset_markup(record: RunRecord, citation: Citation) -> dict[str, Any]:
    """Return the JSON-LD that describes the run as a schema.org Dataset."""
    source = record.provenance.source
    markup: dict[str, Any] = {
        "@context": "https://schema.org",
        "@type": "Dataset",
        "name": citation.title,
        "description": citation.note,
        "url": citation.url,
        "identifier": citation.digest,
        "datePublished": citation.published.isoformat(),
        "creator": {"@type": "Organization", "name": source.name},
        "publisher": {"@type": "Organization", "name": PUBLISHER},
        "isAccessibleForFree": True,
        "distribution": {
            "@type": "DataDownload",
            "encodingFormat": "application/json",
            "contentUrl": urljoin(citation.url, reverse("run_manifest", args=[record.run.id])),
        },
    }
    if source.license:
        markup["license"] = {"@type": "CreativeWork", "name": source.license}
    if primary := record.primary:
        name = dotted([primary.metric, primary.statistic])
        markup["variableMeasured"] = {
            "@type": "PropertyValue",
            "name": name,
            "value": primary.value,
            "unitText": primary.unit,
        }
    return markup


def _corrections(record: RunRecord, permalink: str) -> dict[str, str]:
    """Return the reason for each of Retracted, Superseded, Held and Disputed that applies to the run."""
    lifecycle, flags = record.lifecycle, {}
    if lifecycle.retracted:
        flags["Retracted"] = lifecycle.retracted.reason
    if lifecycle.superseded_by_id:
        notice = (lifecycle.superseded_reason or "").rstrip(".")
        flags["Superseded"] = f"{notice}. See {urljoin(permalink, run_path(lifecycle.superseded_by_id))}"
    if lifecycle.held:
        flags["Held"] = f"it waits for a moderator. {lifecycle.held.reason}"
    if lifecycle.disputed:
        flags["Disputed"] = lifecycle.disputed.reason
    return flags


def _measurement(record: RunRecord) -> str:
    primary, status = record.primary, record.run.status
    figure = "No measurement"
    if primary:
        samples = f" of {primary.sample_count} samples" if primary.sample_count else ""
        figure = f"{primary.metric.capitalize()} {primary.shown}, {primary.statistic}{samples}"
    return figure if status == "passed" else f"{figure}, status {status.replace('_', ' ')}"


def _bibtex_name(name: str) -> str:
    """Escape an author's name, and put it in braces if BibTeX would split it into several or reject it."""
    is_odd = re.search(r"(?i)\band\b|,.*,|,$|^others$", name)
    return f"{{{latex_text(name)}}}" if is_odd else latex_text(name)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _date_parts(day: date) -> dict[str, list[list[int]]]:
    return {"date-parts": [[day.year, day.month, day.day]]}
