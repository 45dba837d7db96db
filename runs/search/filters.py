"""A query's terms as one database query."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Length

from kernelindex.queries import Ids, PreparedQuery, among
from runs.models import ComparisonGroup, Run, Word
from runs.models.words import WordKind
from runs.search.terms import Term

# Bounds the time of a query such as `h100`. Past it, the reply says that its counts are lower bounds.
MAX_CANDIDATES = 3000


class Filters(NamedTuple):
    """A list of lists holds conditions that must all be met, each in any of its ways."""

    words: list[Any]  # (kind, spellings), the rarest first
    operations: list[Any]
    gpus: list[Any]
    passes: list[Any]
    dtypes: list[Any]
    numerals: list[Any]
    implementation_words: list[Any]
    implementations: list[Any]
    evidence: list[Any]
    sources: list[Any]
    licences: list[Any]


def filters_of(terms: Sequence[Term]) -> Filters:
    """Terms narrow each other, but two values of one filter, such as two passes, are alternatives."""
    values = defaultdict(list)
    for term in terms:
        values[term.kind].append(term.value)
    named = sorted(
        (term for term in terms if term.kind in (WordKind.OPERATION, WordKind.SETTING)), key=lambda t: t.matches
    )

    def either(kind: str) -> list[Ids]:
        return [Ids(set().union(*values[kind]))] if values[kind] else []

    return Filters(
        words=[(term.kind, spellings) for term in named for spellings in term.value],
        operations=values["op"],
        gpus=[*either("gpu"), *map(Ids, values["variant"])],  # `h100 a100` is two GPUs, and `h100 pcie` one
        passes=values["pass"],
        dtypes=[f" {dtype} " for dtype in values["dtype"]],
        numerals=[numeral for wanted in values["size"] for numeral in wanted.numerals],
        implementation_words=values["implementation"],
        implementations=values["impl"],
        evidence=values["evidence"],
        sources=either("source"),
        licences=values["license"],
    )


def _words(kind: Any, spellings: Any) -> QuerySet[Word]:
    return Word.objects.filter(kind=kind, text__in=spellings)


def _any_of(*conditions: Any) -> Q:
    return Q(*conditions, _connector=Q.OR)


def _groups(*given: Any) -> QuerySet[ComparisonGroup]:
    filters = Filters(*given)
    conditions: list[Any] = [
        *(Q(operation__in=_words(*word).values("target")) for word in filters.words[:1]),
        *(Exists(_words(*word).filter(target=OuterRef("operation"))) for word in filters.words[1:]),
        _any_of(*(("operation__slug", slug) for slug in filters.operations)),
        *(among("gpu", ids) for ids in filters.gpus),
        _any_of(*(("timed_pass", name) for name in filters.passes)),
        _any_of(*(("dtypes__contains", dtype) for dtype in filters.dtypes)),
        *(Q(sizes__contains=numeral) for numeral in filters.numerals),
    ]
    is_narrow = filters.words or filters.operations
    for condition in _run_conditions(filters):
        runs = Run.objects.public().filter(condition)
        conditions.append(Exists(runs.filter(group=OuterRef("pk"))) if is_narrow else Q(pk__in=runs.values("group")))
    # If only some can be looked at, they should be those of the operation with the shortest name that fits.
    first = [Length("operation__name")] * bool(filters.words)
    return ComparisonGroup.objects.public().filter(*conditions).order_by(*first, "pk")[: MAX_CANDIDATES + 1]


def _run_conditions(filters: Filters) -> list[Any]:
    """Each holds for some run of the group, so `liger torch` finds where both were timed."""
    conditions = [
        *(
            Q(
                *(
                    Q(version__implementation__in=_words(WordKind.IMPLEMENTATION, word).values("target"))
                    for word in words
                )
            )
            for words in filters.implementation_words
        ),
        *(Q(version__implementation__slug=slug) for slug in filters.implementations),
        *(Q(evidence__in=levels, rank__isnull=False) for levels in filters.evidence),
        *(among("source", ids) for ids in filters.sources),
    ]
    fields = ("version__licence", "source__licence__spdx", "source__licence__name")
    licences = [(f"{field}__istartswith", name) for field in fields for name in filters.licences]
    return [*conditions, _any_of(*licences)] if licences else conditions


FITTING = PreparedQuery(
    _groups,
    {
        **{name: name for name in ("id", "gpu", "source", "timed_pass", "dtypes", "size", "sizes")},
        "operation": "operation__slug",
        "operation_name": "operation__name",
        "operation_label": "operation__label",
    },
)
