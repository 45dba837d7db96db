"""What is wrong with a document, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

MAX_FAULTS = 50  # more than anyone reads

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    path: Location
    message: str

    def __str__(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{printable(step)}" for step in self.path)
        where = "".join(steps).removeprefix(".")
        return f"{where}: {self.message}" if where else self.message


class InvalidDocument(ValueError):
    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(islice(faults, MAX_FAULTS))
        super().__init__("\n".join(map(str, self.faults)))

    @classmethod
    def because(cls, message: str) -> "InvalidDocument":
        return cls([Fault((), message)])


def printable(text: str, limit: int = 160) -> str:
    """Escape and truncate text from a file, so that it is safe to quote in a message that may reach a terminal."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:limit])
    return shown + "…" if len(text) > limit else shown
