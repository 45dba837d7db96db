"""Sums up what an upload would publish."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attestations.submissions.records import Counts, Preview, PreviewedGroup, PreviewedRun
from runs.catalog.imports import Intake
from runs.catalog.publish import Report, publish
from runs.evidence.checks import reason_to_hold
from runs.evidence.quantities import quantity
from runs.importers.base import Entry, Skipped
from runs.manifests import comparison_key, primary_measurement
from runs.records.observations import observation_of
from runs.rendering.text import dotted, spaced, workload_label

GROUPS_SHOWN = 100
RUNS_SHOWN = 10
SKIPS_SHOWN = 200
WORDS_SHOWN = 1000

# Fixed by the schemas.
_GENERATED_FIELDS = {"apiVersion", "kind", "observedAt"}
# Objects whose keys are the writer's own.
_FREE_KEYS = {
    "axes",
    "environmentVariables",
    "labels",
    "libraries",
    "metrics",
    "parameters",
    "requirements",
    "scalars",
    "tensors",
}
_NO_WORDS = re.compile(r"(urn:)?sha256:[0-9a-f]{64}|[0-9a-f]{40}")


def counts_of(report: Report, skipped_before: Sequence[Skipped] = ()) -> Counts:
    skipped = [*skipped_before, *report.skipped]
    counts = vars(report) | {"skipped": skipped[:SKIPS_SHOWN], "skipped_count": len(skipped)}
    return Counts.model_validate(counts, from_attributes=True)


def preview_of(intake: Intake, advance: Callable[[int], None]) -> Preview:
    groups: dict[str, PreviewedGroup] = {}
    keys: set[str] = set()
    words: set[str] = set()
    held: list[str] = []

    def note(entry: Entry) -> None:
        keys.add(key := comparison_key(entry.run.spec, entry.subject.workload.spec))
        if key not in groups and len(groups) < GROUPS_SHOWN:
            groups[key] = _group(entry)
        if group := groups.get(key):
            group.size += 1
            group.runs += [_run(entry)] * (len(group.runs) < RUNS_SHOWN)
        if reason := reason_to_hold(observation_of(entry)):
            held.append(f"{entry.where}: {reason}")
        if len(words) <= WORDS_SHOWN:
            words.update(_words_of(entry))

    report = publish(intake.entries(), dry_run=True, advance=advance, on_new=note)
    return Preview(
        formats=[f"{name}: {description}" for name, description in intake.formats.items()],
        notices=intake.notices,
        held=held[:SKIPS_SHOWN],
        report=counts_of(report, intake.skipped),
        group_count=len(keys),
        groups=list(groups.values()),
        words=sorted(words)[:WORDS_SHOWN],
        more_words=len(words) > WORDS_SHOWN,
    )


def _group(entry: Entry) -> PreviewedGroup:
    subject, facts = entry.subject, entry.facts
    gpu = entry.environment.spec.hardware.exact_name
    title = dotted([subject.definition.title, gpu, facts.machine_title, facts.timed_pass])
    workload = workload_label(subject.workload.spec, subject.workload_facts)
    return PreviewedGroup(title=title, workload=workload, size=0, runs=[])


def _run(entry: Entry) -> PreviewedRun:
    primary, status = primary_measurement(entry.run.spec), entry.run.spec.status
    figure = quantity(primary.value, primary.unit) if primary else None
    failure = None if status == "passed" else spaced(status)
    result = dotted([figure, failure]) or "not timed"
    return PreviewedRun(digest=entry.run.digest, implementation=entry.contestant.revision.title, result=result)


def manifests_of(entry: Entry) -> dict[str, Any]:
    subject, contestant = entry.subject, entry.contestant
    parts = {
        "run": entry.run,
        "protocol": entry.protocol,
        "environment": entry.environment,
        "operation": subject.definition,
        "workload": subject.workload,
        "implementation": contestant.revision,
        "project": contestant.project,
    }
    return {name: part.as_json() for name, part in parts.items()}


def _words_of(entry: Entry) -> Iterator[str]:
    """A manifest has many fields that the table of groups does not show, and all of them become public."""
    manifests = manifests_of(entry)
    if not entry.origin.parser_version.startswith("manifests/"):
        del manifests["run"]  # an importer builds its text from the other manifests' names
    yield entry.origin.file
    yield from _strings([manifests, entry.facts.model_dump(), entry.subject.workload_facts.model_dump()])


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str) and not _NO_WORDS.fullmatch(value):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in _FREE_KEYS and isinstance(item, dict):
                yield from _strings([*item, *item.values()])
            elif key not in _GENERATED_FIELDS:
                yield from _strings(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
