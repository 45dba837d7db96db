"""Counts a search result by operation, GPU, pass, data type and source."""

from collections import Counter

from runs.replies.search import Facet, FacetValue
from runs.site.catalog.addresses import UNSTATED_PASS
from runs.site.models import Run
from runs.site.search.candidates import Candidate
from runs.site.search.terms import Term
from runs.site.search.vocabulary import NameIndex
from runs.text.wording import dotted

VALUES_SHOWN = 8


def facets_of(rows: list[Candidate], terms: list[Term], names: NameIndex) -> list[Facet]:
    """Return the facets that have several values. Each value's query finds exactly as many groups as its count."""
    sources = Counter(row.source for row in rows if row.source)
    if shared := [row.id for row in rows if not row.source]:
        pairs = Run.objects.public().filter(group__in=shared).values_list("group", "source").distinct()
        sources.update(source for _, source in pairs)
    gpus, passes = Counter(row.gpu for row in rows), Counter(row.timed_pass for row in rows)
    operations = Counter((row.operation_slug, row.operation_name, row.operation_label) for row in rows)
    counted = {
        ("Operation", "op"): Counter({(slug, dotted(title)): n for (slug, *title), n in operations.items()}),
        ("GPU", "gpu"): Counter({(link.slug, link.name): gpus[key] for key, link in names.gpus.items() if key in gpus}),
        ("Pass", "pass"): Counter({(name or UNSTATED_PASS, name or "not stated"): n for name, n in passes.items()}),
        ("Data type", "dtype"): Counter((dtype, dtype) for row in rows for dtype in row.dtypes.split()),
        ("Source", "source"): Counter(
            {(link.slug, link.name): n for key, n in sources.items() if (link := names.sources.get(key))}
        ),
    }
    facets = []
    for (title, key), counts in counted.items():
        others = [term.typed for term in terms if term.kind != key]
        # A group can have several of these, so swapping the filter could bring in groups that were not counted.
        if len(counts) > 1 and not (key in ("dtype", "source") and len(others) < len(terms)):
            top = list(counts.items())[:VALUES_SHOWN] if key == "op" else counts.most_common(VALUES_SHOWN)
            values = [
                FacetValue(label=label, count=count, query=" ".join([*others, _filter(key, value)]))
                for (value, label), count in top
            ]
            facets.append(Facet(name=title, values=values, more=len(counts) - len(values)))
    return facets


def _filter(key: str, value: str) -> str:
    return f'{key}:"{value}"' if " " in value else f"{key}:{value}"
