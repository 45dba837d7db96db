"""One way to answer a request, and how much of the request it leaves out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from runs.replies.search import Lead
from runs.site.search.filler import is_everyday
from runs.site.search.request import Request, Said
from runs.site.search.terms import FILTERS, Term

FRAMEWORK_BY_WORD = {"vllm": "vllm", "sglang": "sglang"} | dict.fromkeys(("trtllm", "trt", "tensorrt"), "trtllm")
FRAMEWORKS = {*FRAMEWORK_BY_WORD, "llm"}  # the words of their names


@dataclass
class Answer:
    leads: list[Lead] = field(default_factory=list)  # none, if comparison groups answer
    unused: list[str] = field(default_factory=list)  # the terms that matter, and that it does not rest on
    differs: str = ""  # how else it is not what was asked for, in sentences
    is_near: bool = False  # it has only other sizes, or a plainer operation
    complete: Callable[[], None] | None = None  # the costly part, for the answer that is chosen

    @property
    def drops_filter(self) -> bool:
        """Return whether it leaves out a term such as `license:mit`, which was meant exactly."""
        return any(typed.partition(":")[0].lower() in FILTERS for typed in self.unused if ":" in typed)

    @property
    def distance(self) -> float:
        """Return how far it is from the question. To say what is lacking is better than to drop a word."""
        return len(self.unused) + bool(self.differs or self.is_near) / 2


class Ledger:
    """Keeps account of the terms that an answer rests on."""

    def __init__(self, request: Request) -> None:
        self.request, self.used = request, list[Term]()

    def take(self, said: Said[Any] | None) -> Any:
        """Count something that the request says as used, and return its value."""
        self.used += said.terms if said else ()
        return said.value if said else None

    def take_terms(self, terms: Iterable[Term]) -> None:
        self.used += terms

    def take_size(self, name: str) -> int | None:
        """Return a named size if it is one number, and count it as used."""
        said = self.request.sizes.get(name)
        return self.take(said).exact if said and said.value.exact else None

    @property
    def unused(self) -> list[str]:
        return [term.typed for term in self.request.terms if term not in self.used and not is_everyday(term.typed)]
