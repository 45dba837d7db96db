"""What a file or a command does not say is asked for, and never assumed for good."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from runs.cli.time import _licence
from runs.site.models import Run, Source
from tests.support.cast import TABLE
from tests.support.catalogue import RELU, stats, timing_file
from tests.support.commands import call_toolkit
from tests.support.run_folders import sample

pytestmark = pytest.mark.django_db


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "times.csv").write_text(TABLE)
    return path


def test_a_baseline_with_no_precision_is_not_published_as_fp32(tmp_path):
    with pytest.raises(CommandError, match=r"fp32, fp16 or bf16 \(give --dtype\)"):
        call_command("import", timing_file(tmp_path, {RELU: stats()}), machine="box")
    assert not Run.objects.exists()


def test_a_results_file_is_asked_everything_at_once(tmp_path):
    (path := tmp_path / "eval_results.json").write_text(json.dumps({"19": sample(5.0)}))
    with pytest.raises(CommandError, match=r"--level.*--name.*--dtype"):
        call_command("import", path)


def test_diff_stores_nothing_and_so_needs_no_precision(tmp_path, capsys):
    old, new = (timing_file(tmp_path / side, {RELU: stats()}) for side in ("old", "new"))
    call_toolkit("diff", old, new, "--json")
    assert json.loads(capsys.readouterr().out)["unchanged"] == 1


def test_a_terminal_is_asked_for_the_licence_of_what_it_posts(monkeypatch, capsys):
    (terminal := io.StringIO("apache-2.0\n")).isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    assert _licence(None) == "Apache-2.0"
    assert "Under which licence" in capsys.readouterr().err


def test_a_public_site_takes_no_new_source_without_its_licence(table, settings):
    settings.SITE_URL = "https://index.example.org"
    with pytest.raises(CommandError, match=r"new source lab would be public.*--license"):
        call_command("import", table, source="lab")
    assert not Source.objects.exists()
    call_command("import", table, source="lab", license="cc-by-4.0")
    assert Source.objects.get().licence_label == "CC-BY-4.0"
    call_command("import", table, source="lab", machine="another")
    call_command("import", table, source="lab", machine="a third", license="CC-BY-4.0")
    assert Run.objects.count() == 6


@pytest.mark.parametrize(("licence", "message"), [("MIT", "here already, under CC0-1.0"), ("Mine", "--license: ")])
def test_a_licence_that_cannot_apply_is_refused(table, licence, message):
    call_command("import", table, license="CC0-1.0")
    with pytest.raises(CommandError, match=message):
        call_command("import", table, machine="another", license=licence)
    assert Run.objects.count() == 2
