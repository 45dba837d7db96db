"""What a proposed set would hold, with the runs of uploads that are not published yet."""

from collections.abc import Iterator

from attestations.models import Change, SetProposal, Submission
from attestations.models.submissions import Stage
from attestations.submissions.statements import entries_of
from runs.importers.base import Entry
from runs.importers.kernelbench.modes import EAGER_SLUG
from runs.manifests.sets import SetManifest
from runs.site.batches import batches
from runs.site.catalog.cautions import advisories_of
from runs.site.catalog.publish import as_if_published
from runs.site.catalog.summaries import ROWS
from runs.site.models import Run, Snapshot, Source
from runs.site.sets.collected import CollectedRun, collect, collected
from runs.site.sets.entry_records import ProblemRow
from runs.site.sets.pages import SetContent, content_of
from runs.site.sets.publishing import next_manifest, with_baselines
from runs.site.sets.scoring import score_entries


def stated_digests(proposal: SetProposal) -> set[str]:
    """Return the digests of the runs that the proposal lists, and of its author's runs in its uploads."""
    changes = Change.objects.filter(submission__case__set_proposals=proposal, is_stated=True)
    return {*proposal.runs, *changes.values_list("digest", flat=True)}


def unpublished_uploads(proposal: SetProposal) -> list[Submission]:
    own = Submission.objects.filter(case__set_proposals=proposal).select_related("source", "case")
    return list(own.exclude(stage=Stage.PUBLISHED))


def manifest_of(proposal: SetProposal) -> SetManifest:
    """Return the manifest that the set will be published with, once its uploads are published."""
    return next_manifest(proposal.result_set, proposal.details, with_baselines(stated_digests(proposal)))


def unpublished_entries(proposal: SetProposal) -> Iterator[Entry]:
    return (entry for upload in unpublished_uploads(proposal) for entry in entries_of(upload))


def _as_if_published(upload: Submission, entries: list[Entry]) -> list[CollectedRun]:
    source = Source(pk=-1, slug=upload.source.slug, may_redistribute=True)
    runs = as_if_published(entries, source, Snapshot())
    advised = advisories_of(run.group for run in runs)
    for run in runs:
        run.group.source = source if run.group.source_id else None
    return [collected(run, run.group, advised).model_copy(update={"rank": None, "verdict": None}) for run in runs]


def proposed_content(proposal: SetProposal) -> tuple[SetContent, list[list[ProblemRow]]]:
    """Return the set with all its runs, and each entry's problems."""
    stated = stated_digests(proposal)
    held = {
        digest
        for some in batches(stated)
        for digest in Run.objects.filter(digest__in=some).values_list("digest", flat=True)
    }
    new: list[CollectedRun] = []
    for upload in unpublished_uploads(proposal):
        wanted = stated - held - {run.digest for run in new}
        new += _as_if_published(upload, [entry for entry in entries_of(upload) if entry.run.digest in wanted])
    lacking = {run.comparison_key for run in new} - {
        run.comparison_key for run in new if run.implementation_slug == EAGER_SLUG
    }
    manifest = next_manifest(proposal.result_set, proposal.details, with_baselines(stated, lacking))
    runs = [*collect(row for some in batches(manifest.spec.runs) for row in ROWS.filter(digest__in=some)), *new]
    scored = list(score_entries(runs, proposal.token))
    content = SetContent(
        **content_of(manifest, proposal.result_set.versions.last(), new),
        entries=[one.entry for one in scored],
        entry=None,
        problems=[],
        runs=runs,
    )
    return content, [[row for row in one.problems if row.status != "missing"] for one in scored]
