"""File downloads, with support for the Range header."""

import re
from datetime import datetime

from django.db.models.fields.files import FieldFile
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.http import http_date
from whitenoise.responders import SlicedFile


class FileDownload(FileResponse):
    block_size = 2**16  # large, since each block waits for its turn among the process's threads


def download(
    request: HttpRequest, file: FieldFile, name: str, media_type: str, digest: str, made_at: datetime
) -> HttpResponseBase:
    """Return a stored file, or the single byte range that the request asks for.

    WhiteNoise's own responder is not used, since it refuses a range of one byte.
    """
    size, etag = file.size, f'"{digest}"'
    headers = {
        "Accept-Ranges": "bytes",
        "ETag": etag,
        "Last-Modified": http_date(made_at.timestamp()),
        "Cache-Control": "no-store",
    }
    byte_range = re.fullmatch(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", request.headers.get("Range", ""))
    if byte_range is None or request.headers.get("If-Range", etag) != etag:
        return FileDownload(file.open(), as_attachment=True, filename=name, content_type=media_type, headers=headers)
    first = int(byte_range[1]) if byte_range[1] else max(size - int(byte_range[3]), 0)
    last = min(int(byte_range[2] or size), size - 1)
    if first > last:
        return HttpResponse(status=416, headers=headers | {"Content-Range": f"bytes */{size}"})
    headers |= {"Content-Range": f"bytes {first}-{last}/{size}", "Content-Length": str(last - first + 1)}
    return FileDownload(SlicedFile(file.open(), first, last), status=206, content_type=media_type, headers=headers)
