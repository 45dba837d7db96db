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
