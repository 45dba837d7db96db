"""A site's API, from the user's side."""

from typing import Any

import requests

from runs.harness import HarnessFailed
from runs.manifests.faults import printable

TIMEOUT_SECONDS = 60


class SiteAway(HarnessFailed):
    """Asking again later may work."""


class SiteRefused(HarnessFailed):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"The site refused: {printable(detail, 500)}")
        self.code = code


class Site:
    def __init__(self, url: str, key: str | None = None) -> None:
        if not url.startswith(("https://", "http://")):
            raise HarnessFailed("--site takes an address that starts with https:// or http://.")
        self.url = url.rstrip("/")
        self.headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})

    def ask(self, path: str, body: bytes | None = None) -> Any:
        """A GET, or with a body a POST."""
        address, method = f"{self.url}/api/v1/{path}", "GET" if body is None else "POST"
        try:
            reply = requests.request(
                method, address, data=body, headers=self.headers, timeout=TIMEOUT_SECONDS, allow_redirects=False
            )
        except (requests.RequestException, ValueError) as error:
            raise SiteAway(f"{self.url} cannot be reached ({type(error).__name__}).") from None
        try:
            answer = reply.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or reply.status_code >= 500 or answer.get("code") == "throttled":
            raise SiteAway(f"{self.url} answered {reply.status_code}, and not as a working KernelIndex site does.")
        if not reply.ok:
            raise SiteRefused(str(answer.get("code")), str(answer.get("detail")))
        return answer
