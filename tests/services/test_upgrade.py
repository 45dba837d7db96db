"""A site that the first release's own code made, under today's."""

import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.releases.recorded import FIRST, assert_whole
from tests.releases.specimen import Specimen
from tests.support.services import Postgres
from tests.support.throwaway import ThrowawaySite

ROOT = Path(__file__).parents[2]
FIRST_COMMIT = "0670975505c0a8a7e8a60bfcfdbc2f1af2c496e6"


@pytest.mark.parametrize(("kept", "database"), [("home", "SQLite"), ("home", "PostgreSQL"), ("backup", "PostgreSQL")])
def test_it_upgrades_whole(tmp_path, kept, database):
    """`tests/releases` restores the backup into SQLite."""
    home, backup = tmp_path / "home", str(FIRST / "site.backup.zst")
    with ExitStack() as stack:
        settings = {"DATABASE_URL": stack.enter_context(Postgres()).url} if database == "PostgreSQL" else {}
        site = Specimen(home, **settings)
        if kept == "home":
            code = subprocess.check_output(["git", "archive", "--prefix=old/", FIRST_COMMIT], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=code, cwd=tmp_path, check=True)
            ThrowawaySite(home, settings | {"PYTHONPATH": str(tmp_path / "old")}).command("restore", backup)
            assert "Applying runs.0008" in site.command("migrate")
        else:
            site.command("restore", backup)
        assert_whole(site, FIRST)


def test_the_compose_file_has_no_password_of_its_own_and_requires_one():
    lines = [
        line for line in (ROOT / "compose.yaml").read_text().splitlines() if re.search("PASSWORD: |postgres://", line)
    ]
    assert [bool(re.search(r": ?\$\{POSTGRES_PASSWORD:\?[^}]+\}", line)) for line in lines] == [True, True]
