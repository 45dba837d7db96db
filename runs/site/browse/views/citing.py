"""A citation on a page, and as a file."""

from typing import Any
from urllib.parse import urlsplit

from django.http import HttpResponse

from runs.refusals import NotFound
from runs.site.browse.citations import FORMATS, Citation


def citation_context(citation: Citation) -> dict[str, Any]:
    """Return the context for `browse/citation.html`: the citation, and its text and link in each format."""
    folder = urlsplit(citation.url).path
    texts = [
        (name, f"{folder}/cite.{name}", one.label, one.write(citation).strip("\n")) for name, one in FORMATS.items()
    ]
    return {"citation": citation, "citations": texts}


def citation_file(citation: Citation, extension: str) -> HttpResponse:
    if extension not in FORMATS:
        raise NotFound(f"Citations come as {', '.join(f'cite.{name}' for name in FORMATS)}.")
    style = FORMATS[extension]
    headers = {"Content-Disposition": f'inline; filename="{citation.key}.{extension}"'}
    return HttpResponse(style.write(citation), content_type=f"{style.media_type}; charset=utf-8", headers=headers)
