"""Stores what a batch of runs points at. A part that is already there is left as it is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db.models import Model
from uuid_utils.compat import uuid7

from runs.evidence.gpus import hardware_of, known_gpu
from runs.importers.base import Entry, Origin
from runs.importers.kernelbench.machines import PROTOCOL_FAMILY
from runs.importers.sizes import Sizes, dtypes_of, workload_label
from runs.manifests import Manifest, digest_of_bytes
from runs.manifests.comparison import metric_key
from runs.manifests.fields import Part, slugify
from runs.manifests.specs.environment import Hardware
from runs.site.batches import insert_rows
from runs.site.models import (
    Definition,
    Environment,
    Gpu,
    Implementation,
    ImplementationVersion,
    Library,
    Operation,
    Protocol,
    Snapshot,
    Source,
    Workload,
)
from runs.site.surveys.timings import id_of
from runs.text.wording import dotted

Row = TypeVar("Row", bound=Model)
Fields = Callable[[Entry], dict[str, Any]]


@dataclass(frozen=True)
class PartRows(Generic[Row]):
    """The rows of one table that entries point at. Calling it with an entry returns the id of that entry's row."""

    by_key: dict[str, Row]
    key: Callable[[Entry], str]

    def of(self, entry: Entry) -> Row:
        return self.by_key[self.key(entry)]

    def __call__(self, entry: Entry) -> int:
        return int(self.of(entry).pk)


@dataclass(frozen=True)
class StoredParts:
    operation: PartRows[Operation]
    workload: PartRows[Workload]
    version: PartRows[ImplementationVersion]
    protocol: PartRows[Protocol]
    environment: PartRows[Environment]
    gpu: PartRows[Gpu]


def as_text(part: Part) -> str:
    return part.model_dump_json(by_alias=True, exclude_none=True)


def store_parts(entries: Sequence[Entry]) -> StoredParts:
    return _parts(entries, _stored)


def unstored_parts(entries: Sequence[Entry]) -> StoredParts:
    """Return the entries' parts as unsaved rows with negative ids, as if the catalogue were empty."""
    return _parts(entries, _unstored)


def _parts(entries: Sequence[Entry], ensure: Callable[..., PartRows[Any]]) -> StoredParts:
    """Return the rows of every part of the entries. `ensure` finds or builds the rows of one table."""

    def hashed(model: type[Row], part: Callable[[Entry], Manifest], fields: Fields, *related: str) -> PartRows[Row]:
        def with_bytes(entry: Entry) -> dict[str, Any]:
            return fields(entry) | {"canonical": part(entry).canonical.decode()}

        return ensure(model, "digest", entries, lambda entry: part(entry).digest, with_bytes, *related)

    operation = ensure(Operation, "slug", entries, lambda e: e.subject.slug, _operation)
    definition = hashed(Definition, lambda e: e.subject.definition, lambda e: _definition(e, operation(e)))
    project = ensure(Library, "slug", entries, lambda e: e.implementation.project.metadata.name, _project)
    implementation = ensure(
        Implementation,
        "slug",
        entries,
        lambda e: e.implementation.slug,
        lambda e: {"name": e.implementation.revision.title, "library": project.of(e)},
        "library",
    )
    gpu = ensure(Gpu, "slug", entries, lambda e: gpu_slug(e.environment.spec.hardware.exact_name), _gpu)
    return StoredParts(
        operation=operation,
        workload=hashed(Workload, lambda e: e.subject.workload, lambda e: _workload(e, definition.of(e)), "definition"),
        version=hashed(
            ImplementationVersion,
            lambda e: e.implementation.revision,
            lambda e: _version(e, implementation.of(e)),
            "implementation__library",
        ),
        protocol=hashed(Protocol, lambda e: e.protocol, lambda e: {}),
        environment=hashed(Environment, lambda e: e.environment, lambda e: {"gpu_id": gpu(e)}),
        gpu=gpu,
    )


def _stored(
    model: type[Row],
    key_field: str,
    entries: Sequence[Entry],
    key: Callable[[Entry], str],
    fields: Fields,
    *related: str,
) -> PartRows[Row]:
    """Return the rows that the entries need, creating those that are missing. The first entry with a key wins."""
    wanted = {key(entry): entry for entry in reversed(entries)}
    rows = model._default_manager.select_related(*related or [None]).in_bulk(wanted, field_name=key_field)
    missing = {
        name: model(**{key_field: name}, **fields(wanted[name])) for name in reversed(wanted) if name not in rows
    }
    insert_rows(list(missing.values()))
    return PartRows(rows | missing, key)


def _unstored(
    model: type[Row], key_field: str, entries: Sequence[Entry], key: Callable[[Entry], str], fields: Fields, *_: str
) -> PartRows[Row]:
    wanted = enumerate({key(entry): entry for entry in reversed(entries)}.items(), 1)
    return PartRows({name: model(pk=-n, **{key_field: name}, **fields(entry)) for n, (name, entry) in wanted}, key)


def _operation(entry: Entry) -> dict[str, Any]:
    subject = entry.subject
    return {
        "name": subject.definition.title,
        "label": subject.label,
        "family": subject.definition.spec.family,
        "sort_key": operation_sort_key(subject.definition.title, subject.slug),
    }


def natural_key(text: str) -> str:
    """Return a sort key that ignores case and punctuation and puts 9 before 10, in any collation."""
    return re.sub(r"[\W_]", "", re.sub(r"\d+", lambda number: number[0].zfill(9), text.casefold()))


def operation_sort_key(name: str, slug: str) -> str:
    # The zeros put `gelu` before `gelu_mul`. The length is within what PostgreSQL can index.
    return f"{natural_key(name)[:300]}{'0' * 10}{natural_key(slug)[:300]}"


def _definition(entry: Entry, operation_id: int) -> dict[str, Any]:
    return {
        "operation_id": operation_id,
        "metadata": as_text(entry.subject.definition.metadata),
        "facts": entry.subject.definition_facts.stored(),
    }


def _workload(entry: Entry, definition: Definition) -> dict[str, Any]:
    return {
        "uuid": id_of(entry.subject.workload.digest) if entry.facts.point else uuid7(),
        "definition": definition,
        "label": workload_label(entry.subject.workload.spec, entry.subject.workload_facts),
        "metadata": as_text(entry.subject.workload.metadata),
        "facts": entry.subject.workload_facts.stored(),
    }


def _project(entry: Entry) -> dict[str, Any]:
    return {"name": entry.implementation.project.spec.name, "manifest": entry.implementation.project.text}


def _version(entry: Entry, implementation: Implementation) -> dict[str, Any]:
    licensing = entry.implementation.revision.spec.licensing
    return {
        "implementation": implementation,
        "metadata": as_text(entry.implementation.revision.metadata),
        "code_digest": code.content_digest if (code := entry.implementation.revision.spec.source) else "",
        "licence": licensing.concluded or licensing.declared or "",
    }


def _hardware(entry: Entry) -> Hardware:
    """Return the entry's hardware. A known GPU gets its standard name, however the run spelled it."""
    stated = entry.environment.spec.hardware
    return hardware_of(known) if (known := known_gpu(stated.exact_name)) else stated


@lru_cache(maxsize=256)
def gpu_slug(stated: str) -> str:
    name = hardware_of(known).exact_name if (known := known_gpu(stated)) else stated
    # A slug drops punctuation and other scripts, and two such names must not become one GPU.
    is_plain = re.fullmatch(r"[A-Za-z0-9]+([ -][A-Za-z0-9]+)*", name) and len(name) <= 100
    return slugify(name) if is_plain else f"{slugify(name) or 'gpu'}-{digest_of_bytes(name.encode())[-8:]}"


def _gpu(entry: Entry) -> dict[str, Any]:
    hardware = _hardware(entry)
    return {"name": hardware.exact_name, **hardware.model_dump(include={"product", "vendor", "architecture"})}


def group_description(entry: Entry) -> dict[str, str]:
    """Return the columns by which the entry's group is searched and named."""
    software, comparability = entry.environment.spec.software, entry.protocol.spec.comparability
    is_kernelbench = comparability and comparability.family == PROTOCOL_FAMILY  # which times forward passes only
    setup = [
        entry.facts.machine_title if entry.run.spec.source_native else entry.protocol.spec.harness.name,
        entry.facts.protocol_settings,
        f"{software.framework.name} {software.framework.version}" if software.framework else None,
        software.cuda_toolkit and f"CUDA {software.cuda_toolkit}",
    ]
    return {
        "timed_pass": entry.facts.timed_pass or ("forward" if is_kernelbench else ""),
        "metric": metric_key(entry.run.spec),
        "setup": dotted(setup),
        "dtypes": f" {' '.join(dtypes_of(entry.subject))} ",
        "sizes": Sizes.of(entry.subject).stored(),
    }


def snapshot_for(source: Source, origin: Origin) -> Snapshot:
    """Get or create the snapshot of the file that the origin names."""
    details = {name: getattr(origin, name) for name in ("size_bytes", "commit", "url", "parser_version")}
    return Snapshot.objects.get_or_create(source=source, digest=origin.digest, file=origin.file, defaults=details)[0]
