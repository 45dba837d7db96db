"""Zstandard, and its lines of text with a limit on the decompressed size."""

import io
import sys
from collections.abc import Iterator
from typing import IO, Any

from runs.importers.inputs import InputFile, UnreadableFile, bounded_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTANDARD_MAGIC", "compressing", "decompressed_lines", "zstd"]

ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"
# Real exports unpack to 15 to 40 times their size.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 4 * 2**20


def compressing(stream: IO[bytes], level: int) -> zstd.ZstdFile:
    """Return a writer with a checksum. Closing it leaves the stream open."""
    options = {zstd.CompressionParameter.compression_level: level, zstd.CompressionParameter.checksum_flag: 1}
    return zstd.ZstdFile(stream, "wb", options={int(name): value for name, value in options.items()})


class _BoundedReader(io.RawIOBase):
    """Counts the decompressed bytes, since a frame may declare any size."""

    def __init__(self, unpacked: zstd.ZstdFile, limit: int) -> None:
        self.unpacked, self.limit = unpacked, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self.unpacked.readinto1(buffer)
        except zstd.ZstdError as error:
            raise UnreadableFile(f"it is damaged: {error}") from None
        except EOFError:
            raise UnreadableFile("its compressed data stops short; the file looks truncated") from None
        if self.unpacked.tell() > self.limit:
            raise UnreadableFile(
                f"it unpacks to more than {self.limit // 2**20:,} MiB, {MAX_RATIO} times its size or more"
            )
        return size


def decompressed_lines(file: InputFile) -> Iterator[str]:
    """Yield the file's lines. Raise `UnreadableFile` if it is damaged, truncated or too large."""
    limit = max(ALWAYS_ALLOWED_BYTES, file.size * MAX_RATIO)
    with file.open() as stream, zstd.ZstdFile(stream) as unpacked:
        yield from bounded_lines(io.TextIOWrapper(io.BufferedReader(_BoundedReader(unpacked, limit)), "utf-8"))
