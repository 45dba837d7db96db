"""Entries that have been read and checked, kept in a file until they are published."""

import base64
import io
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

import zstandard
from pydantic import TypeAdapter

from runs.importers.base import Contestant, Entry, History, Origin, Subject
from runs.importers.facts import DefinitionFacts, RunFacts, WorkloadFacts
from runs.manifests import Manifest
from runs.manifests.kinds import KINDS

_ORIGIN, _HISTORY = TypeAdapter(Origin), TypeAdapter(History)


class SpoolWriter:
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream: IO[bytes] = zstandard.ZstdCompressor(level=1, write_checksum=True).stream_writer(
            stream, closefd=False
        )

    def write(self, entry: Entry) -> None:
        subject, contestant = entry.subject, entry.contestant
        manifests = (entry.run, entry.protocol, entry.environment, subject.definition, subject.workload)
        line = {
            "where": entry.where,
            "origin": _ORIGIN.dump_json(entry.origin).decode(),
            "manifests": [
                [part.kind, part.text, part.canonical.decode()]
                for part in (*manifests, contestant.revision, contestant.project)
            ],
            "names": [subject.slug, subject.label, contestant.slug],
            "facts": [facts.stored() for facts in (entry.facts, subject.definition_facts, subject.workload_facts)],
            "artifacts": {digest: base64.b64encode(content).decode() for digest, content in entry.artifacts.items()},
            "history": entry.history and _HISTORY.dump_json(entry.history).decode(),
        }
        self.stream.write(json.dumps(line).encode() + b"\n")

    def close(self) -> None:
        self.stream.close()


@lru_cache(maxsize=512)
def _manifest(kind: str, text: str, canonical: str) -> Manifest:
    manifest = KINDS[kind].model_validate_json(text)
    manifest.__dict__["canonical"] = canonical.encode()  # making it again would be a third of publishing
    return manifest


_origin = lru_cache(maxsize=16)(_ORIGIN.validate_json)
_workload_facts = lru_cache(maxsize=64)(WorkloadFacts.model_validate_json)


def read_spool(stream: IO[bytes]) -> Iterator[Entry]:
    for line in map(json.loads, io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(stream, closefd=False))):
        parts: list[Any] = [_manifest(*stored) for stored in line["manifests"]]
        run, protocol, environment, definition, workload, revision, project = parts
        (subject_slug, label, contestant_slug), facts = line["names"], line["facts"]
        known = DefinitionFacts.model_validate_json(facts[1]), _workload_facts(facts[2])
        yield Entry(
            line["where"],
            _origin(line["origin"]),
            run,
            protocol,
            environment,
            Subject(subject_slug, definition, workload, label, *known),
            Contestant(contestant_slug, revision, project),
            RunFacts.model_validate_json(facts[0]),
            {digest: base64.b64decode(content) for digest, content in line["artifacts"].items()},
            _HISTORY.validate_json(line["history"]) if line["history"] else None,
        )
