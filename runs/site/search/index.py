"""Maintains the search index (`Word`) and the counts that are derived from it (`WordCount`)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from django.db.models import Count, QuerySet
from pydantic_core import from_json

from runs.site.batches import batches, insert_rows, new_row
from runs.site.models import Run, Source, Word, WordCount
from runs.site.models.words import WordKind
from runs.site.search.words import index_words, words_of

Posting = tuple[Any, ...]  # these columns of a `Word`
COLUMNS = ("text", "kind", "target", "source_id")


def postings_of(runs: Sequence[Run]) -> set[Posting]:
    """Return the index entries for the runs.

    The runs must be loaded with their sources, and with the related rows that their copies are made from.
    """
    postings, names = set[Posting](), set[Posting]()
    for run in {(run.source_id, run.group_id): run for run in runs}.values():
        operation, workload, gpu = run.group.operation, run.group.workload, run.group.gpu.slug
        place = (operation.pk, run.source_id)
        family = int.from_bytes(blake2b(operation.family.encode(), digest_size=7).digest())
        postings |= {
            ("", WordKind.ANYWHERE, *place),
            (run.source.slug, WordKind.FROM_SOURCE, *place),
            (gpu, WordKind.ON_GPU, *place),
            (gpu, WordKind.FAMILY_ON_GPU, family, run.source_id),
        }
        titles: tuple[str, ...] = (
            _title(workload.definition.metadata),
            operation.family,
            operation.label.replace("#", "problem"),
        )
        titles += tuple(from_json(workload.definition.facts).get("models", ()))
        names |= {(title, WordKind.OPERATION, *place) for title in titles}
        settings = (item["value"] for item in from_json(workload.facts).get("settings", ()))
        names |= {(value, WordKind.SETTING, *place) for value in settings if isinstance(value, str)}
    for run in {(run.source_id, run.version_id, run.group.operation_id): run for run in runs}.values():
        postings.add((run.version.implementation.slug, WordKind.TIMED_BY, run.group.operation_id, run.source_id))
        words = words_of(_title(run.version.metadata))
        postings |= {(word, WordKind.IMPLEMENTATION, run.implementation_id, run.source_id) for word in words}
    return postings | {(word, *place) for name, *place in names for word in index_words(name)}


def _title(metadata: str) -> str:
    stated = from_json(metadata)
    return str(stated.get("title") or stated["name"])


def stored_near(postings: Iterable[Posting]) -> Iterator[tuple[Posting, bool]]:
    """Yield the stored entries that have the same targets as these, each with whether it is public."""
    for targets in batches({posting[2] for posting in postings}):
        for row in Word.objects.filter(target__in=targets).values_list(*COLUMNS, "source__may_redistribute"):
            yield row[:-1], row[-1]


def index_runs(runs: Sequence[Run]) -> None:
    """Store the runs' new words, and add the targets that they make public to the word counts."""
    postings, public_sources = postings_of(runs), {run.source_id for run in runs if run.is_public}
    stored = dict(stored_near(postings))
    insert_rows([new_row(Word, **dict(zip(COLUMNS, posting, strict=True))) for posting in postings - stored.keys()])
    public = {posting[:3] for posting in postings if posting[3] in public_sources}
    more = Counter(key[:2] for key in public - {posting[:3] for posting, is_public in stored.items() if is_public})
    for keys in batches(more):
        rows = WordCount.objects.filter(text__in={text for text, _ in keys})
        counts = Counter({(text, kind): count for text, kind, count in rows.values_list("text", "kind", "targets")})
        counts.update({key: more[key] for key in keys})
        rows.delete()
        insert_rows([WordCount(text=text, kind=kind, targets=count) for (text, kind), count in counts.items()])


def true_word_counts(words: QuerySet[Word]) -> Iterable[tuple[Any, ...]]:
    """Return the text, kind and number of public targets of each word, counted from the index itself."""
    public = words.filter(source__may_redistribute=True)
    return public.values_list("text", "kind").annotate(Count("target", distinct=True)).order_by()


def recount_words(source: Source, dropped: Iterable[str] = ()) -> None:
    """Recount a source's words after it is withdrawn or restored, or has lost the `dropped` words."""
    for texts in batches({*dropped, *Word.objects.filter(source=source).values_list("text", flat=True).distinct()}):
        WordCount.objects.filter(text__in=texts).delete()
        counts = true_word_counts(Word.objects.filter(text__in=texts))
        insert_rows([WordCount(text=text, kind=kind, targets=count) for text, kind, count in counts])
