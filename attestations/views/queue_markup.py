"""The queue's rows and options. A template took four times as long over them, and half of the whole request."""

from html import escape
from typing import Any

from django.urls import reverse
from django.utils.safestring import SafeString

from attestations.listing import CaseLine
from attestations.queue import AGES, QueueFilters
from attestations.vocabulary import KIND_LABELS, STATE_LABELS
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, roles_with
from kernelindex.queries import PreparedQuery
from runs.models import Source

_ROW = """<tr>
<td><input type="checkbox" name="cases" value="{value}" aria-label="Tick case {id}"{checked}></td>
<td><a href="{address}">{title}</a>
<div class="excerpt">{excerpt}</div><small>{particulars}</small><small>{about}</small></td>
<td class="optional">{authors}</td>
<td class="optional"><span class="tag {state}">{state_label}</span><small>{claim}</small></td>
<td class="number optional">{priority}</td>
<td class="number range">{waiting}</td>
</tr>
"""
_OPTION = '<option value="{value}"{selected}>{label}</option>'

_SOURCES = PreparedQuery(Source.objects.all, {"slug": "slug", "name": "name"})
_MODERATORS = PreparedQuery(
    lambda: User.objects.filter(role__in=roles_with(Permission.MODERATE)).order_by("name"), {"id": "pk", "name": "name"}
)


def _repeated(markup: str, rows: list[dict[str, Any]]) -> SafeString:
    """Escapes every value, as `format_html_join` does with twice the calls."""
    return SafeString("".join(markup.format_map({name: escape(str(row[name])) for name in row}) for row in rows))


def queue_rows(lines: list[CaseLine], query: str, ticked: list[str]) -> SafeString:
    address = reverse("review", args=[0]).removesuffix("0")

    def row(line: CaseLine) -> dict[str, Any]:
        value = f"{line.id}:{line.version}"
        return vars(line) | {
            "value": value,
            "checked": " checked" * (value in ticked),
            "address": f"{address}{line.id}{query}",
        }

    return _repeated(_ROW, [row(line) for line in lines])


def filter_fields(filters: QueueFilters) -> list[tuple[str, str, SafeString]]:
    """Each one's name, label and options."""
    fields: dict[str, tuple[str, list[Any]]] = {
        "kind": ("Kind", [("", "Any"), *KIND_LABELS.items()]),
        "state": ("State", [("", "Waiting"), ("all", "Any"), *STATE_LABELS.items()]),
        "source": ("Source", [("", "Any"), *_SOURCES.rows()]),
        "assignee": ("Claimed by", [("", "Anyone"), ("none", "Nobody"), ("me", "Me"), *_MODERATORS.rows()]),
        "age": ("Waiting over", [("", "Any time"), *((age, f"One {age}") for age in AGES)]),
    }
    return [(name, label, _options(choices, getattr(filters, name))) for name, (label, choices) in fields.items()]


def _options(choices: list[Any], chosen: str | None) -> SafeString:
    rows = [
        {"value": value, "label": label, "selected": " selected" * (str(value) == chosen)} for value, label in choices
    ]
    return _repeated(_OPTION, rows)
