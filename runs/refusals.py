"""Reasons to turn a request down, worded for the person who made it. Pages and the API show the same ones."""

import errno
from http import HTTPStatus


class ToolkitError(Exception):
    """A failure on the user's machine, whose message a command prints in place of a traceback."""


class Refusal(Exception):
    """An expected error, with the HTTP status, stable code and message that the user gets."""

    status = HTTPStatus.BAD_REQUEST
    code = "invalid_request"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.headers = {"Cache-Control": "no-store"}


class InvalidFields(Refusal):
    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(f"{field}: {message}" for field, message in errors.items()))
        self.errors = errors


class Forbidden(Refusal):
    status = HTTPStatus.FORBIDDEN
    code = "forbidden"


class NotFound(Refusal):
    status = HTTPStatus.NOT_FOUND
    code = "not_found"


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT
    code = "conflict"


class LimitReached(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS
    code = "limit_reached"


class Throttled(LimitReached):
    code = "throttled"

    def __init__(self, count: int, seconds: int, wait: int) -> None:
        super().__init__(f"The limit is {count:,} requests in {seconds:,} seconds. Try again in {wait:,} seconds.")
        self.headers["Retry-After"] = str(wait)


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    code = "too_large"


class NotReady(Refusal):
    status = HTTPStatus.SERVICE_UNAVAILABLE
    code = "not_ready"


class BeingBuilt(NotReady):
    """A job is still making what was asked for. The reply tells the client to retry."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is being built. Try again in a few seconds.")
        self.headers |= {"Retry-After": "5", "Refresh": "5"}


class Busy(NotReady):
    code = "busy"

    def __init__(self) -> None:
        super().__init__("The site is busy, and did nothing with this request. Reload the page to send it again.")
        self.headers["Retry-After"] = "2"


class DiskFull(NotReady):
    code = "disk_full"

    def __init__(self) -> None:
        super().__init__("The site's disk is full, so nothing was stored. Its operator has to make room.")


def is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class Withdrawn(Refusal):
    """The requested content has been taken down."""

    status = HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS
    code = "withdrawn"

    def __init__(self, reason: str, digest: str | None = None) -> None:
        super().__init__(reason)
        self.digest = digest
