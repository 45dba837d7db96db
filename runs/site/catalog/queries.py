"""Finds runs by id or digest, or raises the reason why they cannot be shown."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import Q

from runs.manifests.references import Reference
from runs.refusals import NotFound, Withdrawn
from runs.site import hooks
from runs.site.models import Run

# Runs with the related rows that a run's record is built from.
RUNS_WITH_RELATED = Run.objects.select_related("group", "source__licence")


def public_run(reference: Reference) -> Run:
    """Return the run with this id or digest. Raise NotFound or Withdrawn if it cannot be shown."""
    return _public_or_raise(next(iter(RUNS_WITH_RELATED.addressed(reference)), None), reference)


def public_runs(references: Sequence[Reference]) -> list[Run]:
    """Return the runs in the order given, each once. Raise NotFound or Withdrawn if one cannot be shown."""
    runs = {key: run for run in _stored(references) for key in (run.uuid, run.digest)}
    return list(dict.fromkeys(_public_or_raise(runs.get(item), item) for item in references))


def stored_public_runs(references: Sequence[Reference]) -> list[Run]:
    """Return those of the runs that are stored and public, ignoring the other references."""
    return [run for run in _stored(references) if run.is_public]


def _stored(references: Sequence[Reference]) -> Iterable[Run]:
    ids = [item for item in references if isinstance(item, UUID)]
    return RUNS_WITH_RELATED.filter(Q(uuid__in=ids) | Q(digest__in=set(references) - set(ids))) if references else ()


def _public_or_raise(run: Run | None, reference: Reference) -> Run:
    """Return the run, or else an unstored one with this reference. Raise if there is none, or it is withdrawn."""
    run = run or next(filter(None, (find(reference) for find in hooks.unstored_runs)), None)
    if run is None:
        kind = "id" if isinstance(reference, UUID) else "digest"
        raise NotFound(
            f"No run here has this {kind}. An id belongs to one site; a digest works wherever the run is held."
        )
    if not run.is_public:
        raise Withdrawn(run.source.withdrawal_reason, run.digest)
    return run
