import re

from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware


class CompressText(GZipMiddleware):
    """Not files that are compressed already, which would lose their length, nor a part of a file."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = re.search("^text/|json|xml|bibtex", response.get("Content-Type", ""))
        return super().process_response(request, response) if is_text and response.status_code != 206 else response
