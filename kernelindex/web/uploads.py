"""The limit on uploads."""

from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest

from runs.refusals import TooLarge

IN_MEMORY_BYTES = 2**17
OTHER_FIELDS_BYTES = 2**20
# A page's form is read up to this multiple of the limit, to give back its text. Beyond that, none of it is read.
OVERSIZE_FORM_FACTOR = 8


def too_large() -> TooLarge:
    return TooLarge(f"An upload may be at most {settings.MAX_UPLOAD_BYTES // 2**20} MB in all.")


def check_size(*files: "UploadedFile[Any]") -> None:
    if sum(file.size or 0 for file in files) > settings.MAX_UPLOAD_BYTES:
        raise too_large()


class SpoolingHandler(FileUploadHandler):
    """Keeps each small file in memory. Django's handler would hold a file open for each of a folder's thousands."""

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - the request closes it

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> "UploadedFile[Any]":
        self.file.seek(0)
        return UploadedFile(self.file, self.file_name, self.content_type, file_size, self.charset)


class _Discard(FileUploadHandler):
    """Stores nothing, and gives `check_size` a file that it refuses."""

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        return None

    def file_complete(self, file_size: int) -> "UploadedFile[Any]":
        return UploadedFile(BytesIO(), self.file_name, size=settings.MAX_UPLOAD_BYTES + 1)


def limit_upload(request: HttpRequest) -> TooLarge | None:
    """Return TooLarge if Content-Length is over the limit, before any of the body is read.

    A page's form that is not far over is let through with its files discarded, so that it can be shown again with its
    text.
    """
    stated = request.META.get("CONTENT_LENGTH") or "0"
    if not stated.isdecimal():
        return None
    length = int(stated[:15])
    if length <= settings.MAX_UPLOAD_BYTES + OTHER_FIELDS_BYTES:
        return None
    is_form = request.content_type == "multipart/form-data" and not request.path.startswith("/api/")
    if not is_form or length > OVERSIZE_FORM_FACTOR * settings.MAX_UPLOAD_BYTES:
        return too_large()
    request.upload_handlers = [_Discard(request)]
    return None
