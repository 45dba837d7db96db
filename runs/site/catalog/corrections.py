"""Public corrections. Each leaves the run at its address, and reranks its group in the same transaction.

They check no permission: `attestations.moderation` does, and logs the decision.
"""

from collections.abc import Iterable
from typing import Any

from django.utils import timezone

from kernelindex.writes import exclusive_write, invalidate_page_cache, public_write
from runs.refusals import Conflict
from runs.site import hooks
from runs.site.batches import batches
from runs.site.catalog.artifacts import derive_levels
from runs.site.catalog.ranks import choose_rivals, rerank_after
from runs.site.exports.files import retire_exports
from runs.site.models import Run
from runs.site.models.runs import predecessor_id
from runs.site.projects.change_points import recompute_series
from runs.site.surveys.rejudging import rejudge_timings, stored_timings


@public_write()
def dispute_run(run_id: int, reason: str) -> None:
    if Run.objects.get(pk=run_id).dispute_reason:
        raise Conflict("This run is marked as disputed already.", code="already_corrected")
    _correct_if_changed(run_id, dispute_reason=reason)


@public_write()
def retract_run(run_id: int, reason: str) -> None:
    if Run.objects.get(pk=run_id).retracted_at:
        raise Conflict("This run is retracted already.", code="already_corrected")
    _correct_if_changed(run_id, retracted_at=timezone.now(), retraction_reason=reason)


@public_write()
def supersede_run(run_id: int, successor_id: int, reason: str) -> None:
    run = Run.objects.get(pk=run_id)
    if run.successor_id:
        raise Conflict("This run is superseded already.", code="already_corrected")
    successor = Run.objects.public().filter(pk=successor_id, group__operation=run.group.operation_id).first()
    if successor is None:
        raise Conflict("The successor must be a public run of the same operation.", code="bad_successor")
    if successor == run:
        raise Conflict("A run cannot be its own successor.", code="bad_successor")
    # One of the two may be what was wrong with the run. With both changed, it is some other measurement.
    if successor.group.gpu != run.group.gpu and successor.implementation_id != run.implementation_id:
        message = f"The successor ({successor.public_title}) has neither this run's implementation nor its GPU."
        raise Conflict(message, code="bad_successor")
    if successor.retracted_at or successor.successor_id:
        raise Conflict("The successor is itself retracted or superseded.", code="bad_successor")
    _correct_if_changed(run_id, replaced_by_id=successor_id, replacement_reason=reason)


def set_hold(run_id: int, reason: str) -> None:
    """Hold a run out of the ranking for this reason. An empty reason lifts the hold."""
    _correct_if_changed(run_id, hold_reason=reason)


def set_dispute(run_id: int, reason: str) -> None:
    """Mark a run as disputed for this reason. An empty reason lifts the dispute."""
    _correct_if_changed(run_id, dispute_reason=reason)


def undo_retraction(run_id: int) -> None:
    _undo_correction(run_id, retracted_at=None, retraction_reason="")


def undo_supersession(run_id: int) -> None:
    _undo_correction(run_id, replaced_by_id=None, replacement_reason="")


@exclusive_write()
def _undo_correction(run_id: int, **changes: Any) -> None:
    """Undo a retraction or supersession. If the run's own source has taken it back, it ends up retracted instead."""
    _correct_if_changed(run_id, **changes)
    run = Run.objects.get(pk=run_id)
    if run.take_back_reason and not (run.retracted_at or run.replaced_by_id):
        retract_run(run_id, run.take_back_reason)


@exclusive_write()
def _correct_if_changed(run_id: int, **changes: Any) -> None:
    """Apply the changes through `correct`, unless the run has these values already."""
    run = Run.objects.get(pk=run_id)
    if any(getattr(run, name) != value for name, value in changes.items()):
        correct(run, **changes)
        choose_rivals([run.source_id])


def correct(run: Run, **changes: Any) -> None:
    """Write the changes to a run, and update everything that is derived from it. Call this under the write lock."""
    if changes.keys() != {"hold_reason"}:
        changes["corrected_at"] = timezone.now()
        hooks.announce_news()
    with rerank_after([run.group_id]):
        Run.objects.filter(pk=run.pk).update(**changes)
    recompute_series(Run.objects.filter(pk=run.pk))
    if stored_timings().filter(pk=run.pk).exists():
        rejudge_timings(stored_timings().filter(value=run.value))  # other snapshots may repeat its figure
    link_predecessors([run.replaced_by_id, changes.get("replaced_by_id")])
    derive_levels(Run.objects.filter(reruns__result=run))  # a retracted rerun verifies nothing
    retire_exports()
    invalidate_page_cache()


def link_predecessors(successor_ids: Iterable[int | None]) -> None:
    """Recompute the `supersedes` column of these runs."""
    for ids in batches(filter(None, successor_ids)):
        Run.objects.filter(pk__in=ids).update(supersedes=predecessor_id())


def mark_attested(run_id: int) -> None:
    """Set `is_attested`, so that the run's page looks for attestations. Readers see no change from this alone."""
    Run.objects.filter(pk=run_id, is_attested=False).update(is_attested=True)
