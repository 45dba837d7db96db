"""Reads the runs in a submission's files, and matches them with those already in the catalogue."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from attestations.models import Change, MemberSource, Submission
from attestations.models.submissions import Effect
from attestations.submissions.matching import traits_of
from runs.evidence.quantities import quantity
from runs.importers.base import Entry
from runs.importers.spool import read_spool
from runs.manifests import primary_measurement
from runs.manifests.specs.run import UNSTATED_MOMENT
from runs.site.batches import batches
from runs.site.catalog.amendments import runs_by_digest
from runs.site.catalog.lineage import LineageMember, figures_key, lineage_key
from runs.site.models import Run
from runs.text.wording import dotted, spaced


class StatedRun(NamedTuple):
    change: Change
    member: LineageMember  # its place in a lineage; the key is empty if it has none
    run: Run | None  # None if it is new


def entries_of(submission: Submission) -> Iterator[Entry]:
    if submission.spool:
        with submission.spool.open() as spool:
            yield from read_spool(spool)


def result_of(entry: Entry) -> str:
    primary, status = primary_measurement(entry.run.spec), entry.run.spec.status
    figure = quantity(primary.value, primary.unit) if primary else None
    return dotted([figure, None if status == "passed" else spaced(status)]) or "not timed"


def statements(submission: Submission, entries: Iterable[Entry], new: set[str]) -> dict[str, StatedRun]:
    """Return the runs in these entries, by digest, leaving out entries that publishing would skip.

    `new` has the digests that publishing would store.
    """
    sources = MemberSource.objects.filter(owner=submission.author_id, owner__isnull=False)
    own = {submission.source.slug, *sources.values_list("slug", flat=True)}
    found: dict[str, StatedRun] = {}
    for batch in batches(entries):
        stored = _stored_runs([entry for entry in batch if entry.run.digest not in new])
        for entry in batch:
            if (run := stored.get(entry.run.digest)) or entry.run.digest in new:
                change = _change(entry, run.digest if run else entry.run.digest)
                change.effect = Effect.UNCHANGED if run else Effect.ADDED
                change.is_stated = not run or run.source.slug in own
                member = LineageMember.of(run) if run else LineageMember.stated_by(entry)
                member = member if entry.facts.machine else member._replace(key="")
                found.setdefault(change.digest, StatedRun(change, member, run))
    return found


def _stored_runs(entries: list[Entry]) -> dict[str, Run]:
    """Return the stored run that each entry repeats, by the entry's digest.

    A run of the same lineage with the same figures counts, even under another date.
    """
    runs = runs_by_digest(entry.run.digest for entry in entries)
    keys = {e.run.digest: (lineage_key(e), figures_key(e)) for e in entries if e.run.digest not in runs}
    series = Run.objects.filter(lineage_key__in={key for key, _ in keys.values()} - {""}, take_back_reason="")
    repeated = {(run.lineage_key, run.figures_key): run for run in series.select_related("source").order_by("pk")}
    return runs | {digest: repeated[key] for digest, key in keys.items() if key in repeated}


def _change(entry: Entry, digest: str) -> Change:
    traits, observed = traits_of(entry), entry.run.spec.observed
    date = None if observed == UNSTATED_MOMENT else observed.date().isoformat()
    title = dotted([*traits[:5], entry.facts.machine_title])
    return Change(digest=digest, title=title, result=dotted([result_of(entry), date]), traits=traits)
