"""What a proposed set would hold, with the runs of uploads that are not published yet."""

from collections.abc import Iterator

from attestations.models import Change, SetProposal, Submission
from attestations.models.submissions import Stage
from attestations.sets.entries import assemble, described, keepable, runs_in, spare_baselines
from attestations.submissions.statements import entries_of
from runs.importers.base import Entry
from runs.importers.kernelbench.modes import EAGER_SLUG
from runs.manifests.sets import SetManifest
from runs.scoring.evaluations import Evaluation
from runs.site.catalog.cautions import advisories_of
from runs.site.catalog.publish import as_if_published
from runs.site.models import Run, Snapshot, Source
from runs.site.sets.boards import with_stand_ins
from runs.site.sets.collected import CollectedRun, as_problem_runs, collect_by_digest, collected
from runs.site.sets.entry_records import ProblemRow
from runs.site.sets.pages import SetContent, content_of
from runs.site.sets.publishing import current_baselines, next_manifest
from runs.site.sets.scoring import score_set


def stated_digests(proposal: SetProposal) -> set[str]:
    """Return the digests of the runs that the proposal lists, and of its author's runs in its uploads."""
    return set(proposal.runs) | _uploaded_digests(proposal)


def _uploaded_digests(proposal: SetProposal) -> set[str]:
    changes = Change.objects.filter(submission__case__set_proposals=proposal, is_stated=True)
    return set(changes.values_list("digest", flat=True))


def unpublished_uploads(proposal: SetProposal) -> list[Submission]:
    own = Submission.objects.filter(case__set_proposals=proposal).select_related("source", "case")
    return list(own.exclude(stage=Stage.PUBLISHED))


def entries_in(proposal: SetProposal, listed: list[CollectedRun]) -> tuple[list[Evaluation], set[str]]:
    """Return the proposal's entries before its author describes them, and the digests of all else that it holds.

    `listed` has the runs that it names one by one.
    """
    last = proposal.result_set.versions.last() if proposal.kept else None
    kept = [one for key, one in (keepable(last) if last else {}).items() if key in proposal.kept]
    uploads = Submission.objects.filter(case__set_proposals=proposal).order_by("first_sent_at", "pk")
    entries, replaced = assemble(kept, as_problem_runs(listed), list(map(runs_in, uploads)))
    others = spare_baselines(last, {one.setup for one in kept}) if last else set()
    # A listed run that is in no entry still gets its baseline.
    keys = {run.comparison_key for run in listed} - {run.group for one in entries for run in one.runs}
    keys -= {run.comparison_key for run in listed if run.implementation_slug == EAGER_SLUG}
    others |= {run.digest for run in current_baselines(keys)}
    return entries, (set(proposal.runs) - replaced) | _uploaded_digests(proposal) | others


def manifest_of(proposal: SetProposal, listed: list[CollectedRun]) -> SetManifest:
    """Return the manifest that the set will be published with, once its uploads are published."""
    entries, others = entries_in(proposal, listed)
    return next_manifest(proposal.result_set, proposal.details, others, described(entries, proposal.systems))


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
    listed = collect_by_digest(proposal.runs)
    manifest = manifest_of(proposal, listed)
    stored = Run.objects.filter(digest__in=manifest.spec.runs)
    unstored = set(manifest.spec.runs) - set(stored.values_list("digest", flat=True))
    new: list[CollectedRun] = []
    for upload in unpublished_uploads(proposal):
        wanted = unstored - {run.digest for run in new}
        new += _as_if_published(upload, [entry for entry in entries_of(upload) if entry.run.digest in wanted])
    held = set(manifest.spec.runs)
    runs = [*(run for run in listed if run.digest in held), *collect_by_digest(held - set(proposal.runs)), *new]
    scored, unscored = score_set(manifest.spec, with_stand_ins(runs, stored), proposal.token)
    content = SetContent(
        **content_of(manifest, proposal.result_set.versions.last(), new),
        entries=[one.entry for one in scored],
        unscored=unscored,
        entry=None,
        problems=[],
        runs=runs,
    )
    return content, [[row for row in one.problems if row.status != "missing"] for one in scored]
