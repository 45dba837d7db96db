"""Asks one site, waits when it is told to, and turns its refusals into errors that name the cause."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import requests
from pydantic import ValidationError

from runs.client import replies
from runs.manifests.faults import printable

TIMEOUT_SECONDS = 60
LONGEST_WAIT_SECONDS = 90  # that a Retry-After is honoured for
TRIES = 4

Shape = TypeVar("Shape", bound=replies.Reply)
Query = Mapping[str, Any]


class SiteError(Exception):
    """The message says what went wrong, and is safe to print."""


class SiteAway(SiteError):
    """Asking again later may work."""


class SiteRefused(SiteError):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"The site refused: {printable(detail, 1000)}")
        self.code = code


class Site:
    def __init__(self, url: str, key: str | None = None) -> None:
        if not url.startswith(("https://", "http://")):
            raise SiteError("--site takes an address that starts with https:// or http://.")
        if key and not (key.isascii() and key.isprintable()):
            raise SiteError("The API key has a character that no key has. Copy it again.")
        self.url, self.session = url.rstrip("/"), requests.Session()
        self.headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}

    def ask(self, path: str, body: bytes | None = None, query: Query | None = None) -> Any:
        """A GET, or with a JSON body a POST."""
        kind = {} if body is None else {"Content-Type": "application/json"}
        return self._request("GET" if body is None else "POST", path, kind, data=body, params=query)

    def get(self, shape: type[Shape], path: str, **query: Any) -> Shape:
        return self._as(shape, self.ask(path, query=query))

    def pages(self, path: str, name: str, **query: Any) -> Iterator[Any]:
        """Every item of the list `name`, page after page."""
        while True:
            page = self.ask(path, query=query)
            yield from page[name]
            if not page.get("nextCursor"):
                return
            query["cursor"] = page["nextCursor"]

    def require_scope(self, scope: str) -> None:
        if not self.headers:
            raise SiteError(
                f"This needs an API key, in KERNELINDEX_API_KEY or --api-key. Make one at {self.url}/account"
            )
        if scope not in self.get(replies.Me, "me").scopes:
            raise SiteError(f"This key lacks the scope `{scope}`.")

    def submit(self, files: Sequence[tuple[str, bytes]], fields: Query, seconds: float = 600) -> replies.Submission:
        """Uploads the files, by name and content, and waits until the site has read them, or published them."""
        sent = self._request("POST", "submissions", {}, data=fields, files=[("files", file) for file in files])
        submission, deadline, pause = self._as(replies.Submission, sent), time.monotonic() + seconds, 0.2
        while submission.is_at_work:
            if time.monotonic() > deadline:
                raise SiteAway(f"The site is still at work on it. Follow it at {self.url}/submissions/{submission.id}")
            time.sleep(pause := min(pause * 1.5, 2))
            submission = self.get(replies.Submission, f"submissions/{submission.id}")
        if submission.stage == "failed":
            raise SiteRefused("unreadable", " ".join(submission.faults))
        return submission

    def _as(self, shape: type[Shape], answer: Any) -> Shape:
        try:
            return shape.model_validate(answer)
        except ValidationError:
            raise SiteError(f"{self.url} sent a reply that this release cannot read.") from None

    def _request(self, method: str, path: str, headers: dict[str, str], **content: Any) -> Any:
        address, headers = f"{self.url}/api/v1/{path}", self.headers | headers
        for tries_left in range(TRIES - 1, -1, -1):
            try:
                # No redirect is followed, since the key would go with it.
                reply = self.session.request(
                    method, address, headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False, **content
                )
            except (requests.RequestException, ValueError) as error:
                raise SiteAway(f"{self.url} cannot be reached ({type(error).__name__}).") from None
            wait = reply.headers.get("Retry-After", "") if reply.status_code in (429, 503) else ""
            if not (tries_left and wait.isdecimal() and int(wait) <= LONGEST_WAIT_SECONDS):
                break
            time.sleep(int(wait))
        return self._answer_in(reply)

    def _answer_in(self, reply: requests.Response) -> Any:
        if reply.is_redirect:
            raise SiteError(f"{self.url} redirects to {printable(reply.headers['Location'])}. Give that site instead.")
        try:
            answer = reply.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise SiteAway(f"{self.url} answered {reply.status_code}, and not as a working KernelIndex site does.")
        if reply.ok:
            return answer
        problem = self._as(replies.Problem, answer)
        if reply.status_code >= 500 or problem.code == "throttled":
            raise SiteAway(f"{self.url} answered {reply.status_code}. {printable(problem.detail, 500)}")
        raise SiteRefused(problem.code, problem.explained)
