"""Syncs against a repository and a package index on loopback."""

import hashlib
import io
import json
import tarfile
from datetime import date, timedelta

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.utils import timezone

from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import sweep_jobs
from runs.site.models import Artifact, Run, Source, Sync
from runs.site.sources.editing import source_for
from runs.site.sources.fetching import git, package_index
from runs.site.sources.jobs import queue_startup_syncs
from tests.support import cast
from tests.support.catalogue import RELU, stats, timing_file
from tests.support.pages import text_of
from tests.support.samples import LIGER, liger_row
from tests.support.servers import QuietHandler, http_server
from tests.support.upstream import CODE, commit_all, serving_folder


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr("runs.site.sources.fetching.RETRY_WAITS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def served(tmp_path):
    with serving_folder(tmp_path) as address:
        yield address


def pin(slug, version, **fields):
    Source.objects.filter(pk=source_for(slug).pk).update(pinned_version=version, **fields)


@pytest.fixture
def release(db, tmp_path, served, monkeypatch):
    members = {
        "liger_kernel-1.0/benchmark/data/all_benchmark_data.csv": LIGER + liger_row(ms=0.4, day=2),
        "liger_kernel-1.0/setup.py": "raise SystemExit('never run')",
        f"{tmp_path}/escaped": "never written",
    }
    (folder := tmp_path / "simple/liger-kernel").mkdir(parents=True)
    with tarfile.open(path := folder / "liger_kernel-1.0.tar.gz", "w:gz") as archive:
        for name, text in members.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    (folder / "index.html").write_text(f'<a href="{path.name}">{path.name}</a>')
    monkeypatch.setenv("PIP_INDEX_URL", f"{served}/simple/")
    pin("liger", f"1.0 sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}")
    return path


@pytest.fixture
def repository(db, tmp_path, served):
    root = tmp_path / "repository"
    (root / "KernelBench/level1").mkdir(parents=True)
    (root / "KernelBench/level1" / RELU).write_text(CODE)
    commit_all(root, 1)
    timing_file(root / "results/timing/H100_Modal", {RELU: stats(5)})
    pin("kernelbench", commit_all(root, 10), url=f"{served}/repository/.git")
    timing_file(root / "results/timing/H100_Modal", {RELU: stats(6)})
    commit_all(root, 20)


def test_liger_comes_from_its_pinned_release_once(release, tmp_path, capsys):
    for expected in ({"created": 3, "unchanged": 0, "superseded": 1}, {"created": 0, "unchanged": 3, "superseded": 0}):
        call_command("sync", "liger", "--json")
        assert json.loads(capsys.readouterr().out) == expected | {"source": "liger", "skipped": []}
    assert list(Run.objects.filter(rank=1).values_list("value", "source__slug")) == [(400_000, "liger")]
    [digest] = Sync.objects.last().files.values()
    assert Artifact.objects.get(digest=digest).text().startswith(LIGER)
    assert not (tmp_path / "escaped").exists()


def test_kernelbench_comes_at_its_pinned_commit_with_its_code_and_dates(repository, client):
    call_command("sync", "kernelbench")
    record = client.get(f"/api/v1/runs/{Run.objects.get().uuid}").json()
    assert record["primary"]["value"] == 5_000_000
    assert (record["operation"]["changedOn"], record["provenance"]["figuresChangedOn"]) == ("2025-02-01", "2025-02-10")
    assert "size = 64 # <b>kept</b>" in text_of(client.get(f"/operations/{record['operation']['slug']}"))


@pytest.mark.parametrize(
    ("slug", "spoil", "cause"),
    [
        ("liger", lambda patch, path: path.write_bytes(b"other"), "does not have the pinned SHA-256"),
        ("liger", lambda patch, path: path.unlink(), r"cannot be reached \(404\)"),
        ("liger", lambda patch, path: patch(package_index, "MAX_ARCHIVE_BYTES", 10), "archive is larger"),
        ("liger", lambda patch, path: patch(package_index, "MAX_UNPACKED_BYTES", 10), "unpacks to more"),
        ("liger", lambda patch, path: patch(package_index, "MAX_SECONDS", -1), "took more than"),
        ("liger", lambda patch, path: Source.objects.update(may_redistribute=False), "it is withdrawn"),
        ("kernelbench", lambda patch, path: pin("kernelbench", "0" * 40), "has no commit"),
        ("kernelbench", lambda patch, path: patch(git, "MAX_BYTES", 10), "repository is larger"),
        ("kernelbench", lambda patch, path: Source.objects.update(url=path.as_uri()), "cannot be reached"),
    ],
)
def test_a_sync_that_fails_costs_one_line_and_stores_no_run(release, repository, monkeypatch, slug, spoil, cause):
    spoil(monkeypatch.setattr, release)
    with pytest.raises(CommandError, match=f"^{slug} was not synced: .*{cause}.*$"):
        call_command("sync", slug)
    assert (Run.objects.count(), Sync.objects.exclude(error="").count()) == (0, 1)


def test_retries_are_bounded(release, monkeypatch):
    requests = []

    class Busy(QuietHandler):
        def do_GET(self):
            requests.append(self.path)
            self.answer(503)

    with http_server(Busy) as address:
        monkeypatch.setenv("PIP_INDEX_URL", address.replace("//", "//me:SECRET@"))
        with pytest.raises(CommandError, match="503") as refused:
            call_command("sync", "liger")
    assert len(requests) == 3
    assert "SECRET" not in str(refused.value)


def test_serve_fetches_only_what_it_is_asked_to_and_only_once(release):
    assert (queue_startup_syncs(None), Job.objects.count()) == (None, 0)
    assert "liger" in queue_startup_syncs(["liger"])
    sweep_jobs()
    assert (Run.objects.count(), queue_startup_syncs(["liger"])) == (3, None)


def test_a_curator_syncs_by_button_and_on_a_schedule(release, curator):
    source, client = Source.objects.get(slug="liger"), cast.browser_of(curator)
    address = f"/admin/runs/source/{source.pk}/change/"
    assert 'name="_sync"' in client.get(address).text
    form = {"name": source.name, "pinned_version": source.pinned_version, "may_redistribute": "on", "sync_daily": "on"}
    client.post(address, form | {"_sync": "1"})
    sweep_jobs()
    assert Run.objects.count() == 3
    for days in (1, 2):
        with time_machine.travel(timezone.now() + timedelta(days=days, minutes=days)):
            sweep_jobs()
            sweep_jobs()
    assert Sync.objects.filter(error="").count() == 3


@pytest.mark.parametrize(("slug", "pin", "wanted"), [("kernelbench", "423217d", "40 hex"), ("liger", "0.8.5", "hash")])
def test_the_admin_refuses_a_pin_that_no_sync_could_use(curator, slug, pin, wanted):
    source = source_for(slug)
    form = {"name": source.name, "pinned_version": pin}
    page = cast.browser_of(curator).post(f"/admin/runs/source/{source.pk}/change/", form)
    assert wanted in page.context["adminform"].form.errors["pinned_version"][0]
    assert Source.objects.get(slug=slug).pinned_version == source.pinned_version


def test_baselines_that_changed_since_upstream_asks_for_bf16_are_not_taken_for_fp32(repository, monkeypatch, capsys):
    monkeypatch.setattr("runs.site.sources.curated.kernelbench.BF16_BASELINES_SINCE", date(2025, 2, 10))
    call_command("sync", "kernelbench", "--json")
    [skipped] = json.loads(capsys.readouterr().out)["skipped"]
    assert "import it with --dtype" in skipped["reason"]
    assert not Run.objects.exists()
