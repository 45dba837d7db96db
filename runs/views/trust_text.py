"""Checks and advisories on a page. What changes a conclusion is in view, and the rest is folded."""

from collections import Counter
from collections.abc import Sequence
from html import escape

from django.utils.safestring import SafeString

from runs.evidence.checks import Result
from runs.records.run import AdvisoryRecord, CheckRecord

_WORDS = {Result.WARNING: "warning", Result.OK: "ok", Result.CANNOT_TELL: "cannot tell"}


def cautions(checks: Sequence[CheckRecord], advisories: Sequence[AdvisoryRecord]) -> SafeString:
    parts = [
        f'<p class="banner warning"><b>{_title(check)}.</b> {escape(check.detail)}</p>'
        for check in checks
        if check.is_decisive
    ]
    for item in advisories:
        link = f' <a href="{escape(item.evidence_url)}">More</a>' if item.evidence_url else ""
        evidence = (
            f'<details><summary>Its evidence</summary><p class="typed">{escape(item.evidence)}{link}</p></details>'
        )
        parts.append(f'<div class="banner warning"><b>Advisory.</b> {escape(item.text)}{evidence}</div>')
    return SafeString("".join(parts))


def folded_checks(checks: Sequence[CheckRecord]) -> SafeString:
    counts = Counter(check.result for check in checks)
    warned = ", ".join(_title(check).lower() for check in checks if check.result is Result.WARNING)
    summary = f"{counts[Result.OK]} ok, {counts[Result.CANNOT_TELL]} cannot tell, " + (
        f"warning on {warned}" if warned else "no warning"
    )
    lines = "".join(
        f'<li><b>{_title(check)}</b> <span class="tag {check.result}">{word}</span> {escape(check.detail)}</li>'
        for result, word in _WORDS.items()
        for check in checks
        if check.result is result
    )
    about = '<a href="/methodology#checks">What the checks mean</a>'
    return SafeString(f'<details><summary>Checks: {summary}</summary><ul class="history">{lines}</ul>{about}</details>')


def _title(check: CheckRecord) -> str:
    return check.id.replace("_", " ").capitalize()
