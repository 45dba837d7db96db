"""KernelBench's `runs/NAME/`, as a folder, a zip and an upload."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from attestations.models import Submission
from kernelindex.jobs.tasks import sweep_jobs
from runs.site.models import Run
from runs.site.sources.editing import save_source
from tests.support import cast
from tests.support.catalogue import Read
from tests.support.pages import text_of
from tests.support.run_folders import kernel, run_folder, upload_run, zipped

pytestmark = pytest.mark.django_db
TIMES = {19: 50.0, 21: [None, 70.0]}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def imported(capsys, *paths, **options):
    call_command("import", *map(str, paths), json=True, machine="box", **options)
    return json.loads(capsys.readouterr().out)


def names():
    return sorted(Run.objects.values_list("implementation__name", flat=True).distinct())


def test_a_folder_and_its_zip_give_the_same_runs_with_their_code(tmp_path, capsys, client):
    files = run_folder(TIMES, precision="bf16")
    assert imported(capsys, written(tmp_path / "all", files)) == {
        "created": 5,
        "unchanged": 0,
        "superseded": 0,
        "skipped": [],
    }
    (tmp_path / "all.zip").write_bytes(zipped(files | {"__MACOSX/._eval_results.json": "\0"}))
    assert imported(capsys, tmp_path / "all.zip")["unchanged"] == 5
    assert names() == ["PyTorch eager", "heron (sample 0)", "heron (sample 1)"]
    assert set(Run.objects.values_list("group__dtypes", flat=True)) == {" bf16 "}
    run = Run.objects.get(value=70e6)
    page = client.get(run.get_absolute_url())
    assert "class ModelNew : # <b>heron</b> for problem 21, try 1" in text_of(page)
    assert b"<b>heron</b>" not in page.content
    assert b'class="t-k"' in page.content
    assert run.rank == 1
    assert client.get(f"{run.get_absolute_url()}/artifacts/source_code").getvalue().decode() == kernel("heron", 21, 1)


def test_a_results_file_that_is_named_alone_keeps_its_digests_and_its_folder_supersedes_it(tmp_path, capsys):
    files = run_folder({19: 50.0})
    folder = written(tmp_path, files) / "runs/heron"
    imported(capsys, folder / "eval_results.json", level=1, name="heron", dtype="fp32")
    alone = Read(("eval_results.json", files["runs/heron/eval_results.json"]), level=1, name="heron", machine="box")
    assert list(Run.objects.values_list("digest", flat=True)) == alone.digests
    assert imported(capsys, folder)["superseded"] == 1


def test_two_runs_of_one_model_do_not_supersede_each_other(tmp_path, capsys):
    files = run_folder({19: 50.0}, baseline_ms=None)
    other = {name.replace("runs/heron", "runs/again"): text.replace("50.0", "60.0") for name, text in files.items()}
    assert imported(capsys, written(tmp_path, files | other))["superseded"] == 0
    assert names() == ["heron, run again (sample 0)", "heron, run heron (sample 0)"]


def test_other_tables_in_a_run_folder_are_left_out(tmp_path, capsys):
    others = {"runs/heron/summary.csv": "problem,ms\n19,50.5\n", "runs/old/checkpoint.json": '[{"problem": 19}]'}
    report = imported(capsys, written(tmp_path, run_folder({19: 50.0}) | others))
    assert (report["created"], [skip["reason"][-21:] for skip in report["skipped"]]) == (
        2,
        ["name it, to import it"] * 2,
    )


def test_a_link_is_not_followed_for_code(tmp_path, capsys):
    folder = written(tmp_path, run_folder({19: 50.0}, baseline_ms=None) | {"private.txt": "SECRET"})
    (code := folder / "runs/heron/level_1_problem_19_sample_0_kernel.py").unlink()
    code.symlink_to(folder / "private.txt")
    imported(capsys, folder / "runs")
    assert Run.objects.get().copy.code_digest is None


def with_method(method):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.csv", cast.TABLE)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (zipped(run_folder(TIMES)), {"level": 2}, "its folder is of level 1, not of level 2"),
        (zipped(run_folder(TIMES))[:-30], {}, "the zip is damaged"),
        (zipped({"notes.txt": "x"}), {}, "holds no result files"),
        (zipped({"a.json": " " * 2**23}), {}, "it unpacks to more than 4 MiB"),
        (with_method(zipfile.ZIP_BZIP2), {}, "an unusual method"),
        (zipped(run_folder(TIMES) | run_folder(TIMES, "wren", "bf16")), {}, "in which of the runs' precisions"),
    ],
    ids=range(6),
)
def test_a_bad_zip_is_refused_with_its_cause(tmp_path, content, options, said):
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(CommandError, match=said):
        call_command("import", str(tmp_path / "a.zip"), **options)
    assert not Run.objects.exists()


def stored_bytes(submission):
    """Of its files, unpacked."""
    paths = [Path(upload.file.path) for upload in submission.uploads.all()]
    archives = [zipfile.ZipFile(path) for path in paths if zipfile.is_zipfile(path)]
    return b"".join([*map(Path.read_bytes, paths), *(one.read(name) for one in archives for name in one.namelist())])


@pytest.mark.parametrize("as_zip", [True, False])
def test_an_upload_keeps_none_of_the_configurations_paths_or_keys(member, moderator, as_zip):
    files = run_folder(dict.fromkeys(range(1, 61), 500.0), baseline_ms=900.0)
    sent = {"run.zip": zipped(files)} if as_zip else {Path(name).name: text.encode() for name, text in files.items()}
    form = {"files": [SimpleUploadedFile(*pair) for pair in sent.items()], "license": "MIT", "machine": "box"}
    assert cast.browser_of(member).post("/submit", form).status_code == 302
    sweep_jobs()
    submission = Submission.objects.get()
    assert (submission.faults, submission.preview["codeCount"], submission.preview["report"]["created"]) == (
        [],
        60,
        120,
    )
    assert b"model_name: heron" in stored_bytes(submission)
    assert b"SECRET" not in stored_bytes(submission) + str(vars(submission)).encode()
    assert not list(Path(settings.MEDIA_ROOT).glob("uploads/*.kept"))
    seen = cast.browser_of(moderator).get(f"{submission.get_absolute_url()}/code", {"cursor": 50})
    assert "heron</b> for problem 60" in text_of(seen)
    assert cast.correct(submission, machine="another").preview["codeCount"] == 60


def test_code_is_shown_under_the_licence_of_whoever_brought_it(member, other, moderator, client):
    for person in (member, other):
        cast.approve_upload(moderator, upload_run(person, {19: 50.0}))
    first, second = Run.objects.filter(value=50e6).order_by("pk")
    first.source.may_redistribute, first.source.withdrawal_reason = False, "A complaint."
    save_source(first.source)
    assert client.get(f"{first.get_absolute_url()}/artifacts/source_code").status_code == 451
    assert "Under CC-BY-4.0. This site has never run it." in text_of(client.get(second.get_absolute_url()))
