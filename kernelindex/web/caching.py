"""The page cache. A page is valid for one release, one UTC day and one generation, so it is never stale."""

from collections.abc import Callable
from functools import wraps
from hashlib import blake2b
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotModified
from django.utils import timezone

from kernelindex.web.admission import admit, admits_itself, has_credentials
from kernelindex.web.compression import CompressText
from kernelindex.web.release import release
from kernelindex.writes import current_generation

View = Callable[..., HttpResponseBase]

# With the number of entries, this bounds the cache's memory.
MAX_CACHED_BYTES = 128 * 1024


def public_page(view: View) -> View:
    """Cache a view for anonymous visitors.

    The view may depend only on its URL, the date, and what `public_write` changes.
    """

    @admits_itself
    @wraps(view)
    def cached(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.method not in ("GET", "HEAD") or has_credentials(request):
            admit(request)
            return view(request, *args, **kwargs)
        # Read before the view runs: a change in between leaves a page that is newer than its tag, never older.
        etag = f'W/"{release()}-{timezone.now().date()}-{current_generation()}"'
        headers = {"ETag": etag, "Cache-Control": "no-cache", "Vary": "Cookie, Authorization, Accept-Encoding"}
        meta = request.META
        host_and_query = (meta.get(name) for name in ("HTTP_HOST", "QUERY_STRING"))
        address = repr([request.scheme, request.path, *host_and_query, "gzip" in meta.get("HTTP_ACCEPT_ENCODING", "")])
        key = blake2b(address.encode(), digest_size=16).hexdigest()
        pages = caches["pages"]
        cached_etag, content, cached_headers = pages.get(key, (None, b"", {}))
        if cached_etag == etag:
            response: HttpResponseBase = HttpResponse(content, headers=cached_headers)
        else:
            admit(request)
            response = view(request, *args, **kwargs)
            if not isinstance(response, HttpResponse):  # a file
                return response
            if response.status_code != 200 or response.cookies or "CSRF_COOKIE_NEEDS_UPDATE" in meta:
                response["Cache-Control"] = "no-store"
                return response
            for name, value in headers.items():
                response[name] = value
            CompressText(view).process_response(request, response)  # once, and not for each visit
            if len(response.content) <= MAX_CACHED_BYTES:
                pages.set(key, (etag, response.content, dict(response.headers)))
        if etag in meta.get("HTTP_IF_NONE_MATCH", ""):
            return HttpResponseNotModified(headers=headers)
        return response

    return cached


def keep_sessions_private(get_response: Callable[[HttpRequest], HttpResponseBase]) -> View:
    """Forbid caching of any response that sets a cookie, or that answers a request with credentials."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "\0" in request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""):  # PostgreSQL rejects NUL in a query
            del request.COOKIES[settings.SESSION_COOKIE_NAME]
        response = get_response(request)
        if response.cookies or has_credentials(request):
            response["Cache-Control"] = "private, no-store"
        return response

    return middleware
