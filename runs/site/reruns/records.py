"""A run's controlled reruns, or the run that it is a rerun of."""

from django.db.models import Q

from runs.replies.run import RerunRecord
from runs.site.catalog.cautions import advisories_of, cautions_of
from runs.site.models import Rerun
from runs.site.models.reruns import RerunState


def rerun_records(run_id: int) -> tuple[list[RerunRecord], RerunRecord | None]:
    """Return the run's finished public reruns, and the rerun that produced this run, if any."""
    found = Rerun.objects.filter(Q(original=run_id) | Q(result=run_id), state=RerunState.DONE).order_by("pk")
    own, rerun_of = [], None
    for rerun in found.prefetch_related("runner", "original", "result__source", "result__group"):
        original, result, runner = rerun.original, rerun.result, rerun.runner
        if not (result and runner and result.is_public):
            continue
        record = RerunRecord(
            original_id=original.uuid,
            run_id=result.uuid,
            outcome=rerun.outcome,
            taken_back=bool(runner.revoked_at or result.retracted_at),
            value=result.value,
            cautions=cautions_of(result, result.group, advisories_of([result.group])),
            hardware=result.group.copy.gpu_name,
            operator=runner.operator,
            public_key=runner.public_key,
            at=rerun.finished_at,
        )
        if original.pk == run_id:
            own.append(record)
        else:
            rerun_of = record
    return own, rerun_of
