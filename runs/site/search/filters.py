"""Turns a query's terms into one database query."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.functions import Length

from runs.site.models import ComparisonGroup, Run, Word
from runs.site.models.words import NAME_KINDS, WordKind
from runs.site.search.terms import Term

# Bounds the time of a query such as `h100`. Past it, the reply says that its counts are lower bounds.
MAX_CANDIDATES = 3000
_CANDIDATES = ComparisonGroup.objects.public().values_list(
    *("id", "gpu", "source", "timed_pass", "dtypes", "size", "sizes"),
    *("operation_slug", "operation_name", "operation_label"),
    named=True,
)
_LICENCES = ("version__licence", "source__licence__spdx", "source__licence__name")
_PERMISSIVE = ("mit", "apache-", "bsd-", "0bsd", "isc", "zlib", "unlicense", "cc0-")
_TARGETS = {kind.value: Word.objects.filter(kind=kind).values("target") for kind in NAME_KINDS}


def matching_groups(terms: Sequence[Term]) -> list[Any]:
    """Return the groups that match the terms, up to one more than `MAX_CANDIDATES`. Sizes are only roughly checked.

    Terms narrow each other, but two values of one filter, such as two passes, are alternatives.
    """
    values = values_of(terms)
    naming = [term for term in terms if term.kind in (WordKind.OPERATION, WordKind.SETTING)]
    naming.sort(key=lambda term: term.matches)
    named = [(term.kind, spellings) for term in naming for spellings in term.value]
    # `h100 a100` is two GPUs, and `h100 pcie` one.
    gpus = list(values["variant"])
    if values["gpu"]:
        gpus.insert(0, set().union(*values["gpu"]))
    conditions: list[Any] = [
        _named_by(named),
        *(Q(gpu__in=ids) for ids in gpus),
        *(Q(sizes__contains=numeral) for wanted in values["size"] for numeral in wanted.numerals),
        _any_of("operation__slug", values["op"]),
        _any_of("timed_pass", values["pass"]),
        *(Q(setup__in=setups) for setups in values["machine"]),
        _any_of("dtypes__contains", [f" {dtype} " for dtype in values["dtype"]]),
        *(Q(dtypes__contains=f" {dtype} ") | Q(dtypes="  ") for dtype in values["dtype_if_stated"]),
    ]
    for condition in filter(None, _run_conditions(values)):
        runs = Run.objects.public().filter(condition)
        conditions.append(
            Exists(runs.filter(group=OuterRef("pk"))) if named or values["op"] else Q(pk__in=runs.values("group"))
        )
    # If only some can be looked at, they should be those of the operation with the shortest name that fits.
    first = [Length("operation_name")] if named else []
    return list(_CANDIDATES.filter(*filter(None, conditions)).order_by(*first, "pk")[: MAX_CANDIDATES + 1])


def _named_by(words: list[tuple[str, list[str]]]) -> Q:
    """Return the condition that a group's operation has each word, given as a kind and spellings, the rarest first."""
    if not words:
        return Q()
    rarest, *others = (_TARGETS[kind].filter(text__in=spellings) for kind, spellings in words)
    # Each other word is looked up for one operation at a time. Given joins, PostgreSQL takes every word for rare, and
    # reads a common one's thousands of operations again for each group.
    for other in others:
        rarest = rarest.filter(target=Subquery(other.filter(target=OuterRef("target"))[:1]))
    return Q(operation__in=rarest)


def _any_of(lookup: str, values: list[Any]) -> Q:
    return Q(*((lookup, value) for value in values), _connector=Q.OR)


def _run_conditions(values: dict[str, list[Any]]) -> list[Q]:
    """Return the conditions that some run of a group must meet.

    Each may be met by a different run, so `liger torch` finds the groups where both were timed.
    """
    return [
        *(
            Q(*(("implementation__in", _TARGETS["implementation"].filter(text__in=word)) for word in words))
            for words in values["implementation"]
        ),
        *(Q(implementation__slug=slug) for slug in values["impl"]),
        _any_of("source__in", values["source"]),
        policy_of(values),
    ]


def policy_of(values: Mapping[str, list[Any]]) -> Q:
    """Return the conditions on evidence, code and licence, which a single run must meet together."""
    wanted = [Q(evidence__in=levels) for levels in values["evidence"]]
    if any(values["has_source"]):
        wanted.append(~Q(version__code_digest=""))
    if any(values["has_installable"]):
        wanted.append(Q(version__canonical__contains='"command":"'))
    policy = Q(*wanted, rank__isnull=False) if wanted else Q()
    names = [name for typed in values["license"] for name in (_PERMISSIVE if typed == "permissive" else [typed])]
    licences = [Q(**{f"{field}__istartswith": name}) for field in _LICENCES for name in names]
    if "unknown" in names:
        licences.append(Q(version__licence=""))
    return policy & Q(*licences, _connector=Q.OR)


def values_of(terms: Sequence[Term]) -> defaultdict[str, list[Any]]:
    """Return the terms' values, by kind of term."""
    values = defaultdict(list)
    for term in terms:
        values[term.kind].append(term.value)
    return values
