"""The homes and backups of every release, under today's code, on both databases."""

import re
import subprocess

import pytest

from runs import __version__
from tests.releases.recorded import FIRST, assert_whole
from tests.releases.specimen import Specimen
from tests.support.services import Postgres
from tests.support.throwaway import ROOT, ThrowawaySite

COMMITS = {"0.1.0": "0670975505c0a8a7e8a60bfcfdbc2f1af2c496e6", "0.2.0": "acbe94611365120c95363492fa07202906ac9ed1"}


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def database(request):
    """The settings for an empty one."""
    return {"DATABASE_URL": request.getfixturevalue("postgres").new_database()} if request.param == "PostgreSQL" else {}


def test_every_recorded_release_has_its_commit_here():
    """But for this one, whose code is today's."""
    assert {folder.name for folder in FIRST.parent.glob("[0-9]*")} == {*COMMITS, __version__}


@pytest.mark.parametrize("version", COMMITS)
def test_a_home_that_a_release_made_upgrades_whole(tmp_path, version, database):
    release, home = FIRST.with_name(version), tmp_path / "home"
    code = subprocess.check_output(["git", "archive", "--prefix=old/", COMMITS[version]], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=code, cwd=tmp_path, check=True)
    old = ThrowawaySite(home, database | {"PYTHONPATH": str(tmp_path / "old")})
    old.command("restore", str(release / "site.backup.zst"))
    site = Specimen(home, **database)
    assert "Applying runs.0010" in site.command("migrate")
    assert_whole(site, release)


@pytest.mark.parametrize("version", sorted({*COMMITS, __version__}))
def test_a_backup_opens_whole(tmp_path, version, database):
    release, site = FIRST.with_name(version), Specimen(tmp_path, **database)
    site.command("restore", str(release / "site.backup.zst"))
    assert_whole(site, release)
    if release == FIRST:  # whose uploads did not list their runs
        assert site.ask("correct_first_upload()") == [[1.5e6, None, 1.6e6, False], [2.5e6, None, None, True]]


def test_the_compose_file_has_no_password_of_its_own_and_requires_one():
    lines = [
        line for line in (ROOT / "compose.yaml").read_text().splitlines() if re.search("PASSWORD: |postgres://", line)
    ]
    assert [bool(re.search(r": ?\$\{POSTGRES_PASSWORD:\?[^}]+\}", line)) for line in lines] == [True, True]
