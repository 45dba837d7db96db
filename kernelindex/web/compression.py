import re

from django.http import HttpRequest, HttpResponseBase
from django.middleware.gzip import GZipMiddleware


class CompressText(GZipMiddleware):
    """Gzips text only. Already compressed files would lose their Content-Length, and a byte range must stay as is."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = re.search("^text/|json|xml|bibtex", response.get("Content-Type", ""))
        return super().process_response(request, response) if is_text and response.status_code != 206 else response
