"""Past a limit the refusal names it; and within the limits, no input causes anything but runs or a refusal."""

import io
import json
import os
import random
import re
import tracemalloc

import pytest
import zstandard

from runs.importers import compression, inputs
from runs.importers.base import Batch, ImportOptions
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.tables import workbooks
from runs.site.catalog.imports import CatalogueIntake
from runs.site.catalog.publish import publish
from runs.site.exports.catalogue import write_export
from tests.support.catalogue import Read, entry
from tests.support.costly import rezipped
from tests.support.samples import LIGER_HEADER, OPTIONS, SAMPLES, bundle, liger_row

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "60"))
PIECES = [
    *(b"", b"null", b"true", b"[]", b"{}", b"[[1]]", b'""', b'"\\u0000"', b'"\\ud800"', b'"' + b"x" * 3000 + b'"'),
    *(b"0", b"-1", b"1e400", b"1e-400", b"1e99", b"NaN", b"Infinity", b"9" * 30, b"9" * 5000, b"0.5", b"1,5"),
    *(b",", b";", b'"', b"\n", b"\0", b"\xff", "İ²٣".encode(), b'"0001-01-01T00:00:00+23:59"', b"*a", b"&a ["),
]


def damaged(content, chance):
    """Swaps whole values and single characters, so that most results still parse and reach the deeper code."""
    pieces = re.findall(rb'"[^"\n,]*"|[\w.+-]+|.', content, re.DOTALL)
    values = [index for index, piece in enumerate(pieces) if len(piece) > 1 or piece.isalnum()]
    if content.startswith(b"<"):  # of XML, only what is between the tags
        values = [index for index in values if pieces[index - 1] == b">"]
    numbers = [index for index in values if re.fullmatch(rb"[0-9.]+", pieces[index])]
    if numbers and chance.random() < 1 / 3:  # the least damage, which even a manifest's digests may let through
        pieces[chance.choice(numbers)] = chance.choice((b"0", b"7", b"2.5", b"9" * 12))
        return b"".join(pieces)
    for _ in range(chance.randint(1, 3)):
        place = chance.choice(values) if chance.random() < 7 / 8 else chance.randrange(len(pieces))
        pieces[place] = chance.choice(PIECES) if chance.random() < 2 / 3 else chance.randbytes(3)
    return b"".join(pieces)


def import_or_refuse(*files):
    """Return how many runs were read, or None for a refusal, which has to say why."""
    try:
        read = Read(*files, **OPTIONS)
    except UnreadableFile as refusal:
        said = str(refusal)
    else:
        report = publish(read.entries)
        assert report.created + report.unchanged + len(report.skipped) == len(read.entries)
        return len(read.entries)
    assert said
    return None


def assert_reaches_both_outcomes(counts):
    """A reader that refused everything, or that never noticed damage, would otherwise pass."""
    assert any(counts), "no damaged file gave a run"
    assert len(set(counts)) > 1, "no damage was noticed"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_imported_or_refused(db, name):
    (file, content), *others = SAMPLES[name]
    assert import_or_refuse((file, content), *others)
    chance, counts = random.Random(name), []
    for _ in range(EXAMPLES):
        if name == "xlsx":
            changed = rezipped(content, lambda member: damaged(member, chance))
        else:
            changed = damaged(content.encode(), chance)
        counts.append(import_or_refuse((file, changed), *others))
    assert_reaches_both_outcomes(counts)


def test_a_damaged_export_is_imported_or_refused(db):
    publish([entry(), entry(ns=900)])
    write_export(stream := io.BytesIO())
    assert import_or_refuse(("catalog.jsonl.zst", stream.getvalue())) == 2
    lines, chance, counts = zstandard.open(io.BytesIO(stream.getvalue())).read(), random.Random(0), []
    for number in range(EXAMPLES):
        content = zstandard.compress(damaged(lines, chance)) if number % 2 else damaged(stream.getvalue(), chance)
        counts.append(import_or_refuse(("catalog.jsonl.zst", content)))
    assert_reaches_both_outcomes(counts)


ALIASES = "apiVersion: kernelindex.dev/v1alpha1\na0: &a0 [1, 1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)
ENTITIES = b'<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><worksheet>&b;</worksheet>'
[(_, WORKBOOK)] = SAMPLES["xlsx"]
ROW = json.dumps({"table": "other", "row": {"text": "x" * 9000}}).encode() + b"\n"
PAST_A_LIMIT = {
    "nesting": ('{"level1": {"a": ' + "[" * 70 + "]" * 70 + "}}", "more than 64 levels"),
    "endless nesting": ("[" * 100_000, "more than 64 levels"),
    "aliases": (ALIASES, "aliases expand"),
    "zstd": (zstandard.compress(ROW * 500), "unpacks to more than"),
    "truncated zstd": (zstandard.compress(ROW)[:-3], "truncated"),
    "xlsx": (rezipped(WORKBOOK, lambda sheet: sheet + b" " * 2**21), "unpacks to more than"),
    "XML entities": (rezipped(WORKBOOK, lambda sheet: ENTITIES), "not a readable xlsx"),
    "a long line": ('{"table": "' + "x" * 2**21, "a line is longer"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_names_it(monkeypatch, case):
    for module, name in (
        (compression, "ALWAYS_ALLOWED_BYTES"),
        (workbooks, "MAX_WORKBOOK_BYTES"),
        (inputs, "MAX_LINE_LENGTH"),
    ):
        monkeypatch.setattr(module, name, 2**20)
    content, cause = PAST_A_LIMIT[case]
    with pytest.raises(UnreadableFile, match=cause):
        Read(("file", content), **OPTIONS)


def test_memory_does_not_grow_with_a_line_based_file(tmp_path):
    def peak(count):
        path = tmp_path / "liger.csv"
        path.write_text(LIGER_HEADER + "".join(liger_row(ms=1 + n) for n in range(count)))
        with (tmp_path / "spool").open("wb") as spool:
            tracemalloc.start()
            file, intake = InputFile.at(path), CatalogueIntake(spool)
            intake.read("file", file, Batch([file], ImportOptions()))
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert intake.count == count
        return most

    peak(10)
    assert peak(1000) - peak(100) < 2**20  # held in memory, the entries would take ten times that


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"title": "Add\x07"}, "control character"),
        ({"name": "al\u202epha"}, "control character"),
        (
            {"measurements": [{"metric": "x" * 200_000, "statistic": "mean", "unit": "ns", "value": 1}]},
            "at most 200 characters",
        ),
    ],
)
def test_a_manifest_past_a_fields_limit_is_skipped_with_it(changes, cause):
    found = Read(("b.json", json.dumps(bundle(entry(native=False, **changes)))))
    assert found.entries == []
    assert cause in found.skipped[0]
