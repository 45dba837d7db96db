import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Write a file atomically, through a temporary name, so that a failure leaves an earlier file as it was."""
    unfinished = Path(f"{path}.part")
    try:
        unfinished.unlink(missing_ok=True)
        unfinished.touch(mode)
        with unfinished.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
