"""Decompresses Zstandard into lines of text, with a limit on the decompressed size."""

import io
from collections.abc import Iterator
from typing import Any

import zstandard

from runs.importers.inputs import InputFile, UnreadableFile, bounded_lines

ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"
# Real exports unpack to 15 to 40 times their size.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 4 * 2**20
# Four bytes can stand for 128 KiB, so this many unpack to at most 8 MiB at a time.
_FEED_BYTES = 256


def _unpacked(file: InputFile) -> Iterator[bytes]:
    """Yield the decompressed bytes in pieces. Raise `UnreadableFile` if they are damaged, truncated or too large.

    A frame may declare any size, so the bytes are counted. The library's own reader would not notice a truncation.
    """
    limit, total, frame = max(ALWAYS_ALLOWED_BYTES, file.size * MAX_RATIO), 0, None
    for chunk in file.chunks():
        for start in range(0, len(chunk), _FEED_BYTES):
            data = chunk[start : start + _FEED_BYTES]
            while data:
                frame = frame or zstandard.ZstdDecompressor().decompressobj()
                try:
                    piece = frame.decompress(data)
                except zstandard.ZstdError as error:
                    raise UnreadableFile(f"it is damaged: {error}") from None
                total += len(piece)
                if total > limit:
                    raise UnreadableFile(
                        f"it unpacks to more than {limit // 2**20:,} MiB, {MAX_RATIO} times its size or more"
                    )
                yield piece
                data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise UnreadableFile("its compressed data stops short; the file looks truncated")


class _Stream(io.RawIOBase):
    """A readable binary stream over an iterator of byte strings."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self.pieces, self.rest = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(self.pieces, b""))
        size = min(len(buffer), len(self.rest))
        buffer[:size], self.rest = self.rest[:size], self.rest[size:]
        return size


def decompressed_lines(file: InputFile) -> Iterator[str]:
    return bounded_lines(io.TextIOWrapper(io.BufferedReader(_Stream(_unpacked(file))), "utf-8"))
