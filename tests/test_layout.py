"""Markup is in templates, and addresses are in the URL configuration."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TAG = r"</[a-z]+\d?>|<(a|br|div|input|li|line|option|p|span|svg|td|text)[ >]"


def test_no_python_file_builds_html():
    texts = [
        (path.name, node.value)
        for app in ("kernelindex", "runs", "attestations")
        for path in (ROOT / app).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(texts) > 1000
    assert [(name, text) for name, text in texts if re.search(TAG, text)] == []


def test_no_template_types_an_address_by_hand():
    templates = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "templates").rglob("*.html")}
    assert len(templates) > 50
    assert [name for name, text in templates.items() if re.search(r'(href|action|src)="/|next=/', text)] == []


def test_line_breaks_are_kept_only_in_a_span_around_one_value():
    """Anywhere else, the templates' own line breaks would show too."""
    texts = [path.read_text(encoding="utf-8") for path in (ROOT / "templates").rglob("*.html")]
    uses = [use for text in texts for use in re.findall(r'<[^<>]*class="[^"]*\btyped\b[^<]*</?\w+', text)]
    assert len(uses) > 5
    assert [use for use in uses if not re.fullmatch(r'<span\s+class="typed"\s*>\{\{[^{}]*\}\}</span', use)] == []
