"""Entries that have been read and checked, kept in a file until they are published."""

import base64
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import IO, Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from runs.importers.base import Entry, History, Origin, Subject, TimedImplementation
from runs.importers.compression import compressing, zstd
from runs.importers.facts import DefinitionFacts, RunFacts, WorkloadFacts
from runs.manifests import Manifest
from runs.manifests.kinds import KINDS

_ORIGIN, _HISTORY = TypeAdapter(Origin), TypeAdapter(History)


class SpoolWriter:
    """Writes a compressed JSON line for each entry. A manifest repeated from the previous line is written as null."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.file = stream
        self.stream = compressing(stream, level=1)
        self.before: Sequence[Manifest | None] = [None] * 7

    def write(self, entry: Entry, prefix: str = "") -> None:
        subject, implementation = entry.subject, entry.implementation
        manifests = (entry.run, entry.protocol, entry.environment, subject.definition, subject.workload)
        parts = (*manifests, implementation.revision, implementation.project)
        line = {
            "where": prefix + entry.where,
            "origin": _origin_text(entry.origin),
            "manifests": [
                None if part is before else [part.kind, part.text, part.canonical]
                for part, before in zip(parts, self.before, strict=True)
            ],
            "names": [subject.slug, subject.label, implementation.slug],
            "facts": [facts.stored() for facts in (entry.facts, subject.definition_facts, subject.workload_facts)],
            "artifacts": {digest: base64.b64encode(content) for digest, content in entry.artifacts.items()},
            "history": entry.history and _HISTORY.dump_json(entry.history),
        }
        self.stream.write(to_json(line) + b"\n")
        self.before = parts

    def append(self, spool: IO[bytes]) -> None:
        """Copy another spool onto the end of this one. Zstandard frames can be concatenated as they are."""
        self.stream.flush(zstd.ZstdCompressor.FLUSH_FRAME)
        shutil.copyfileobj(spool, self.file)
        self.before = [None] * 7

    def close(self) -> None:
        if not self.stream.closed:
            self.stream.write(b"")  # so that a spool with no entries is a frame too
            self.stream.close()


@lru_cache(maxsize=2048)
def _manifest(kind: str, text: str, canonical: str) -> Manifest:
    manifest = KINDS[kind].model_validate_json(text)
    manifest.__dict__["canonical"] = canonical.encode()  # fills the cached property, so that it is not recomputed
    return manifest


_origin, _origin_text = lru_cache(maxsize=16)(_ORIGIN.validate_json), lru_cache(maxsize=16)(_ORIGIN.dump_json)
_definition_facts = lru_cache(maxsize=64)(DefinitionFacts.model_validate_json)
_workload_facts = lru_cache(maxsize=64)(WorkloadFacts.model_validate_json)


def read_spool(stream: IO[bytes]) -> Iterator[Entry]:
    parts: list[Any] = [None] * 7
    for line in map(from_json, zstd.ZstdFile(stream)):
        parts = [
            _manifest(*stored) if stored else before for stored, before in zip(line["manifests"], parts, strict=True)
        ]
        run, protocol, environment, definition, workload, revision, project = parts
        (subject_slug, label, implementation_slug), facts = line["names"], line["facts"]
        yield Entry(
            line["where"],
            _origin(line["origin"]),
            run,
            protocol,
            environment,
            Subject(subject_slug, definition, workload, label, _definition_facts(facts[1]), _workload_facts(facts[2])),
            TimedImplementation(implementation_slug, revision, project),
            RunFacts.model_validate_json(facts[0]),
            {digest: base64.b64decode(content) for digest, content in line["artifacts"].items()},
            _HISTORY.validate_json(line["history"]) if line["history"] else None,
        )
