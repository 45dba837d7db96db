"""The queries behind a run record."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models.functions import Coalesce

from kernelindex.queries import PreparedQuery
from kernelindex.refusals import NotFound, Withdrawn
from runs import hooks
from runs.models import Advisory, Rerun, Run
from runs.models.runs import predecessor_id
from runs.records.addresses import Reference

LEADERS_SHOWN = 8


STANDING_COLUMNS: dict[str, Any] = {
    **{name: name for name in ("uuid", "rank", "verdict", "value", "range_low", "range_high", "dispute_reason")},
    "implementation_name": "version__implementation__name",
}
_OWN = ("id", "digest", "canonical", "metadata", "facts", "published_at", "evidence", "group_id", "samples_digest")
_LIFECYCLE = ("replacement_reason", "retracted_at", "retraction_reason", "hold_reason", "reverified_at")
_RELATED = {
    "group": ("group", "key size timed_pass"),
    "operation": ("group__operation", "slug name label"),
    "definition": ("group__workload__definition", "digest canonical facts"),
    "workload": ("group__workload", "uuid label canonical facts"),
    "protocol": ("group__protocol", "canonical"),
    "environment": ("group__environment", "canonical"),
    "gpu": ("group__gpu", "slug name"),
    "version": ("version", "canonical code_digest"),
    "implementation": ("version__implementation", "slug"),
    "project": ("version__implementation__project", "slug name"),
    "source": ("source", "slug name kind url attribution"),
    "licence": ("source__licence", "spdx name"),
    "snapshot": ("snapshot", "digest file commit url parser_version"),
}
_RUN_COLUMNS = {
    **STANDING_COLUMNS,
    **{name: name for name in (*_OWN, *_LIFECYCLE)},
    **{f"{alias}_{name}": f"{path}__{name}" for alias, (path, names) in _RELATED.items() for name in names.split()},
    "successor": Coalesce("replaced_by__uuid", "superseded_by__uuid"),
    "predecessor": predecessor_id(),
    "has_advisories": models.Exists(
        Advisory.objects.filter(definition_digest=models.OuterRef("group__workload__definition__digest"))
    ),
    "is_attested": lambda: reduce(or_, (condition() for condition in hooks.is_attested)),
    "has_reruns": models.Exists(Rerun.objects.filter(original=models.OuterRef("pk"))),
}

RUN_BY_ID = PreparedQuery(lambda id_: Run.objects.public().filter(uuid=id_), _RUN_COLUMNS)
RUN_BY_DIGEST = PreparedQuery(lambda digest: Run.objects.public().filter(digest=digest), _RUN_COLUMNS)
LEADERS = PreparedQuery(
    lambda group: (
        Run.objects.public().filter(group=group, rank__isnull=False).order_by("rank", "value", "digest")[:LEADERS_SHOWN]
    ),
    STANDING_COLUMNS,
)


def run_row(reference: Reference) -> Any:
    rows = (RUN_BY_ID if isinstance(reference, UUID) else RUN_BY_DIGEST).rows(reference)
    if not rows:
        raise _absence(reference)
    return rows[0]


def run_rows(references: Sequence[Reference]) -> list[Any]:
    """In the order given, in one query."""
    ids = [item for item in references if isinstance(item, UUID)]
    wanted = models.Q(uuid__in=ids) | models.Q(digest__in=set(references) - set(ids))
    rows = {
        key: row for row in RUN_BY_ID.rows_of(Run.objects.public().filter(wanted)) for key in (row.uuid, row.digest)
    }
    if missing := [item for item in references if item not in rows]:
        raise _absence(missing[0])
    return list({rows[item].id: rows[item] for item in references}.values())


def public_run(reference: Reference) -> Run:
    run = Run.objects.public().addressed(reference).first()
    if run is None:
        raise _absence(reference)
    return run


def _absence(reference: Reference) -> NotFound | Withdrawn:
    withdrawn = Run.objects.addressed(reference).values_list("source__withdrawal_reason", "digest").first()
    if withdrawn:
        return Withdrawn(*withdrawn)
    kind = "id" if isinstance(reference, UUID) else "digest"
    return NotFound(f"No run here has this {kind}. An id belongs to one site; a digest works wherever the run is held.")
