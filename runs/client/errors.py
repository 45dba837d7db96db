"""What can go wrong in asking a site."""

from runs.manifests.faults import printable


class SiteError(Exception):
    """The message says what went wrong, and is safe to print."""


class SiteAway(SiteError):
    """Asking again later may work."""


class SiteRefused(SiteError):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(f"The site refused: {printable(detail, 1000)}")
        self.code = code
