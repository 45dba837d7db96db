"""Renders a contributor's Markdown as sanitised HTML."""

import html
import re

import nh3
from markdown_it import MarkdownIt

# No raw HTML, no images (they would call other sites), and no headings (they would pass for the page's own).
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable(
    ["image", "heading", "lheading", "hr", "reference"]
)
_MARKDOWN.enable("table")
_TAGS = {"a", "blockquote", "br", "code", "em", "li", "ol", "p", "pre", "strong", "ul"}
_TAGS |= {"table", "tbody", "td", "th", "thead", "tr"}


def render_markdown(text: str) -> str:
    return nh3.clean(
        _MARKDOWN.render(text),
        tags=_TAGS,
        attributes={"a": {"href"}, "ol": {"start"}},
        url_schemes={"http", "https"},
        link_rel="nofollow ugc noopener noreferrer",
    )


def hides_words(text: str, rendered: str) -> bool:
    """Return whether the source has words that the HTML does not show, as in a link's target or a surplus table cell.

    That matters to a moderator because the API serves the text as it was typed.
    """
    visible = html.unescape(re.sub(r"<[^>]*>", " ", rendered))
    return bool(set(re.findall(r"[^\W_]+", text)) - set(re.findall(r"[^\W_]+", visible)))


def plain_text(rendered: str) -> str:
    """Return the HTML's text on one line, without its tags."""
    return " ".join(html.unescape(nh3.clean(rendered, tags=set())).split())
