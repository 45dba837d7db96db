"""What can be asked of a site, each with its typed reply."""

import time
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote
from uuid import UUID

from runs.client import replies
from runs.client.connection import API, Connection, Query, SiteAway, SiteError, SiteRefused

__all__ = ["Site", "SiteAway", "SiteError", "SiteRefused"]


def _part(name: str | UUID) -> str:
    """One step of a path, whatever it holds."""
    return quote(str(name), safe=":").replace(".", "%252E")


class Site(Connection):
    def search(self, words: str, limit: int = 10) -> replies.Search:
        return self.get(replies.Search, "search", q=words, limit=limit)

    def run(self, reference: str | UUID) -> replies.Run:
        """By its id or digest."""
        return self.get(replies.Run, f"runs/{_part(reference)}", attestations="false")

    def runs(self, **filters: str) -> Iterator[replies.ListedRun]:
        """All that fit `operation`, `hardware`, `source`, `status` and `since`."""
        return (self._as(replies.ListedRun, run) for run in self.pages("runs", "runs", limit=200, **filters))

    def compare(self, references: Sequence[str]) -> replies.Comparison:
        return self.get(replies.Comparison, "compare", run=references)

    def model(self, slug: str, **serving: Any) -> replies.Model:
        return self.get(replies.Model, f"models/{_part(slug)}", **serving)

    def baselines(self) -> list[replies.Baseline]:
        return self.get(replies.Baselines, "score").baselines

    def score(self, level: int, problem: str | int, time: str, baseline: str, gpu: str = "") -> replies.Score:
        return self.post(replies.Score, "score", level=level, problem=problem, time=time, published=baseline, gpu=gpu)

    def citation(self, cited: str | UUID, extension: str = "bib") -> str:
        """Of a run by its id or digest, or of a run or a result set by its page's path."""
        page = cited if str(cited).startswith("/") else f"/runs/{self.run(cited).run.id}"
        return self.text(f"{page}/cite.{_part(extension)}")

    def require_scope(self, scope: str) -> None:
        if not self.headers:
            raise SiteError(
                f"This needs an API key, in KERNELINDEX_API_KEY or --api-key. Make one at {self.url}/account"
            )
        if scope not in self.get(replies.Me, "me").scopes:
            raise SiteError(f"This key lacks the scope `{scope}`.")

    def submit(self, files: Sequence[tuple[str, bytes]], fields: Query, seconds: float = 600) -> replies.Submission:
        """Uploads the files, by name and content, and waits until the site has read them, or published them."""
        sent = self._answer_in(
            self._request("POST", f"{API}submissions", {}, data=fields, files=[("files", file) for file in files])
        )
        submission, deadline, pause = self._as(replies.Submission, sent), time.monotonic() + seconds, 0.2
        while submission.is_at_work:
            if time.monotonic() > deadline:
                raise SiteAway(f"The site is still at work on it. Follow it at {self.url}/submissions/{submission.id}")
            time.sleep(pause := min(pause * 1.5, 2))
            submission = self.get(replies.Submission, f"submissions/{submission.id}")
        if submission.stage == "failed":
            raise SiteRefused("unreadable", " ".join(submission.faults))
        return submission
