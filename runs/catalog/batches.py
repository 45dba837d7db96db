from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")

# Well under SQLite's limit on a statement's parameters.
IDS_PER_QUERY = 500


def batches(items: Iterable[Item], size: int = IDS_PER_QUERY) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
