"""A site of several processes, as docs/deployment.md sets one up."""

import sys
from contextlib import ExitStack

from tests.support.live import Visitor, migrated_home, wait_until
from tests.support.services import Process
from tests.support.throwaway import ThrowawaySite, free_port

MEMBERS = 200


class Deployment(ThrowawaySite):
    def __init__(self, folder, webs=1, workers=0, serve=(), **settings):
        super().__init__(folder / "home", {"JOB_LEASE_SECONDS": "5"} | settings)
        self.folder = folder
        ports = [free_port() for _ in range(webs)]
        self.addresses = [f"http://127.0.0.1:{port}" for port in ports]
        self.webs = [self.process(f"web-{port}", "serve", "--port", str(port), *serve, port=port) for port in ports]
        celery = [sys.executable, "-m", "celery", "--app", "kernelindex", "worker", "--concurrency", "1"]
        self.workers = [
            Process([*celery, "--hostname", f"w{n}", *["--beat"][n:]], folder / f"worker-{n}.log", env=self.environment)
            for n in range(workers)
        ]

    def process(self, name, *arguments, port=None):
        return Process([*self.program, *arguments], self.folder / f"{name}.log", port, env=self.environment)

    def ask(self, call):
        """What a function of `tests.faults.inside` returns."""
        return self.call("tests.faults.inside", call)

    def set_up(self):
        if "DATABASE_URL" in self.environment:
            self.command("migrate")
        else:
            migrated_home(self.folder / "home")
        self.moderator, *self.members = self.ask(f"make_people({MEMBERS})")
        return self

    def __enter__(self):
        with ExitStack() as stack:
            for process in (*self.webs, *self.workers):
                stack.enter_context(process)
            self.runs = [run["id"] for run in self.visitor().get("/api/v1/runs", params={"limit": 10}).json()["runs"]]
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self.stack.close()

    def visitor(self, web=0, key=None):
        visitor = Visitor(self.addresses[web])
        visitor.headers.update({"Authorization": f"Bearer {key}"} if key else {})
        return visitor

    def settled(self):
        """The site's state, once every job has finished."""
        return wait_until(lambda: not (state := self.ask("state()"))["jobs"] and state, seconds=300)

    def source_size(self, slug):
        reply = self.visitor().get(f"/api/v1/sources/{slug}")
        return reply.json()["coverage"]["runs"] if reply.ok else 0
