"""Keeps the search index."""

from collections.abc import Callable, Sequence

from runs.importers.base import Entry
from runs.models import Word
from runs.models.words import WordKind
from runs.search.words import index_words, words_of


def index_names(
    entries: Sequence[Entry], operation: Callable[[Entry], int], implementation: Callable[[Entry], int]
) -> None:
    names = set()
    for entry in entries:
        subject, operation_id = entry.subject, operation(entry)
        names |= {
            (WordKind.OPERATION, operation_id, name)
            for name in (subject.definition.title, subject.definition.spec.family)
        }
        names.add((WordKind.OPERATION, operation_id, subject.label.replace("#", "problem")))
        names.add((WordKind.IMPLEMENTATION, implementation(entry), entry.contestant.revision.title))
        names |= {
            (WordKind.SETTING, operation_id, item.value)
            for item in subject.workload_facts.settings
            if isinstance(item.value, str)
        }
    words = {
        (word, kind, target)
        for kind, target, name in names
        for word in (words_of(name) if kind is WordKind.IMPLEMENTATION else index_words(name))
    }
    Word.objects.bulk_create(
        (Word(text=w, kind=kind, target=target) for w, kind, target in words), ignore_conflicts=True
    )
