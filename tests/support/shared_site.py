"""One running site for many tests, put back as it was before each."""

import sqlite3
from contextlib import closing

from tests.support.live import LiveSite, wait_until

PEOPLE = {"Mo": "moderator", "Ada": "member"}


class SharedSite(LiveSite):
    """Starting a server and making accounts would be half the time of most tests."""

    def __enter__(self):
        super().__enter__()
        self.database = f"{self.environment['KERNELINDEX_HOME']}/kernelindex.sqlite3"
        self.programs = {name: LiveSite.account(self, name, role) for name, role in PEOPLE.items()}
        self.at_start = sqlite3.connect(":memory:")
        with closing(sqlite3.connect(self.database)) as live:
            live.backup(self.at_start)
        return self

    def account(self, name, role="member"):
        return self.programs[name] if PEOPLE.get(name) == role else super().account(name, role)

    def reset(self):
        with closing(sqlite3.connect(self.database, timeout=30)) as live:
            wait_until(lambda: not live.execute("SELECT 1 FROM kernelindex_job WHERE state = 'running'").fetchall())
            self.at_start.backup(live)
