"""Reading pages, and listing the site's routes."""

import html
import re

from runs.benchmark.pages import routes

__all__ = ["routes", "text_of"]


def text_of(response):
    markup = re.sub(r"<(script|title)\b.*?</\1>", "", response.content.decode(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())
