"""A run's checks, and the advisories on its problem."""

from collections import defaultdict
from collections.abc import Iterable

from kernelindex.queries import PreparedQuery
from runs.evidence.checks import Observation, findings
from runs.models import Advisory
from runs.records.run import AdvisoryRecord, CheckRecord

ADVISORIES = PreparedQuery(
    lambda digests: Advisory.objects.filter(definition_digest__in=digests, is_shown=True).order_by("pk"),
    {name: name for name in ("definition_digest", "text", "evidence", "evidence_url")},
)


def check_records(run: Observation) -> list[CheckRecord]:
    return [CheckRecord(id=name, result=found.result, detail=found.detail) for name, found in findings(run).items()]


def advisories_on(digests: Iterable[str]) -> defaultdict[str, list[AdvisoryRecord]]:
    found = defaultdict(list)
    for row in ADVISORIES.rows(set(digests)):
        record = AdvisoryRecord(text=row.text, evidence=row.evidence, evidence_url=row.evidence_url or None)
        found[row.definition_digest].append(record)
    return found
