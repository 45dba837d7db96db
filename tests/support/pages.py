"""Reading pages, and listing the site's routes."""

import html
import re
from collections.abc import Iterator
from typing import Any

from django.urls import URLPattern, get_resolver


def text_of(response):
    markup = re.sub(r"<(script|title)\b.*?</\1>", "", response.content.decode(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def routes(patterns: Any = None, prefix: str = "/", namespace: str = "") -> Iterator[tuple[str, str]]:
    """Each route as (name, template), with its parameters written `{name}`. A route with no name has its template."""
    for item in get_resolver().url_patterns if patterns is None else patterns:
        template = re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", lambda m: f"{{{m[1] or m[2]}}}", str(item.pattern))
        template = prefix + template.strip("^$")
        if isinstance(item, URLPattern):
            yield (namespace + item.name if item.name else template), template
        else:
            yield from routes(item.url_patterns, template, f"{item.namespace}:" if item.namespace else namespace)


def markup_of(response):
    """The page's HTML on one line, without the white space that the templates' formatter puts between tags."""
    return re.sub(r"(?<=>) (?=<)| (?=>)", "", " ".join(response.text.split()))
