"""Template filters that find and highlight source code."""

from functools import lru_cache

from django.template import Library
from django.utils.safestring import SafeString
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from runs.site.browse.code import code_of

register = Library()
register.filter(code_of)

MAX_HIGHLIGHTED_LENGTH = 40_000  # highlighting takes about a millisecond for each thousand characters


@register.filter
@lru_cache(maxsize=64)
def highlighted(code: str) -> str:
    if len(code) > MAX_HIGHLIGHTED_LENGTH:
        return code
    return SafeString(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True, classprefix="t-")))
