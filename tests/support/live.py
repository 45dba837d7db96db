"""The product in its own processes, on loopback."""

import hashlib
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import requests
from filelock import FileLock

from tests.support.cast import PASSWORD
from tests.support.throwaway import ROOT, ThrowawaySite, free_port

FILLED_FROM = [ROOT / "constraints.txt", ROOT / "runs/importers/kernelbench/advisories.py"]


@cache
def _migrated():
    """An empty database, which every process and suite shares until a migration or what they fill in changes."""
    sources = sorted([*ROOT.glob("*/migrations/*.py"), *ROOT.glob("runs/site/migrations/*.py"), *FILLED_FROM])
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    (folder := ROOT / ".pytest_cache/migrated").mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (kept := folder / f"{key}.sqlite3").exists():
            with tempfile.TemporaryDirectory(dir=folder) as home:
                ThrowawaySite(Path(home)).command("migrate")
                Path(home, "kernelindex.sqlite3").rename(kept)
    return kept


def migrated_home(home):
    """An empty site. Making its tables would be half the time of many tests."""
    if not home.exists():
        home.mkdir(mode=0o700, parents=True)
        shutil.copy(_migrated(), home / "kernelindex.sqlite3")
    return home


class LiveSite(ThrowawaySite):
    def __init__(self, folder, *, is_new=False, **settings):
        super().__init__(
            folder / "home" if is_new or "DATABASE_URL" in settings else migrated_home(folder / "home"), settings
        )
        self.port, self.log = free_port(), folder / "serve.log"
        self.address = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.serving(self.port, stack.enter_context(self.log.open("w"))))
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self.stack.close()

    def visitor(self):
        return Visitor(self.address)

    def printed(self):
        return self.log.read_text()

    def account(self, name, role="member"):
        """Creates an account with the cast's password, and returns a client that holds its key."""
        printed = self.command("adduser", f"{name.lower()}@example.org", "--name", name, "--role", role, "--api-key")
        Visitor(self.address).submit(re.search(r"/accounts/\S+", printed)[0], password1=PASSWORD, password2=PASSWORD)
        program = Visitor(self.address)
        program.headers["Authorization"] = f"Bearer {printed.splitlines()[-1]}"
        return program


class Visitor(requests.Session):
    def __init__(self, address):
        super().__init__()
        self.address, self.trust_env = address, False

    def request(self, method, url, **options):
        return super().request(method, self.address + url.removeprefix(self.address), timeout=30, **options)

    def submit(self, path, **fields):
        form = self.get(path)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text)[1]
        return self.post(form.url, data=fields | {"csrfmiddlewaretoken": token}, headers={"Origin": self.address})


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result
