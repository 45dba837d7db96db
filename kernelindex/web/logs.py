"""Logs with request ids, and without secrets."""

import json
import logging
import re
import secrets
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
logger = logging.getLogger("kernelindex.requests")

# Links that sign someone in or show a draft, API keys, and passwords in addresses.
_SECRET = re.compile(
    r"(?<=/setup/)[^\s\"']+|(?<=/reset/key/)[^\s\"']+|(?<=/confirm-email/)[^\s\"']+|"
    r"(?<=/unsubscribe/)[^\s\"']+|(?<=/sets/review/)[^\s\"']+|"
    r"(?<=ki_[0-9a-f]{10}_)\w+|(?<=://)[^/\s]*(?=@)"
)


def _redacted(text: str) -> str:
    return _SECRET.sub("[secret]", text)


def is_worth_logging(record: logging.LogRecord) -> bool:
    """Return False for Django's line about a 503 that has no traceback.

    A flood of requests would fill the log with them, and an outage logs its own cause.
    """
    return getattr(record, "status_code", None) != HTTPStatus.SERVICE_UNAVAILABLE or bool(record.exc_info)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _redacted(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _redacted(record.getMessage()),
            "requestId": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = _redacted(self.formatException(record.exc_info))
        return json.dumps(line)


def log_requests(get_response: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Give each request an id, and log it. The query string is left out: it can hold a sign-in provider's code."""

    def middleware(request: Any) -> Any:
        start, given = time.perf_counter(), request.META.get("HTTP_X_REQUEST_ID", "")
        identifier = given if re.fullmatch(r"[A-Za-z0-9-]{8,64}", given) else secrets.token_hex(8)
        # Left set afterwards, since Django logs a failed request once the middleware has returned.
        request_id.set(identifier)
        response = get_response(request)
        response["X-Request-ID"] = identifier
        fields = {"status": response.status_code, "ms": round((time.perf_counter() - start) * 1000, 1)}
        logger.info("%s %s", request.method, request.path, extra={"fields": fields})
        return response

    return middleware
