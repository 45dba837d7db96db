"""Atom feeds: of records, and of all the news of one thing."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape

from kernelindex.web.pages import site_address
from kernelindex.web.twins import catalogue_page
from runs.manifests.references import Reference
from runs.site.news.topics import TOPICS, Topic, news_of

FEED_LENGTH = 50
NEWS_LENGTH = 15  # of each kind


@catalogue_page
def feed(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    """Return the Atom feed of new records, for the whole site or for the operation `slug`."""
    topic = Topic("KernelIndex records", reverse("records", query={"operation": slug} if slug else None), Q())
    if slug:
        operation = TOPICS["operation"](slug)
        topic = topic._replace(title=f"{topic.title}: {operation.title}", records=operation.records)
    return _atom(request, topic, "Clear new leaders of their comparison groups.", FEED_LENGTH)


@catalogue_page
def news(request: HttpRequest, kind: str, slug: str = "", reference: Reference = "") -> HttpResponse:
    """Return the Atom feed of all the news of one project, operation, model or run."""
    return _atom(request, TOPICS[kind](slug or str(reference)), "Records, slowdowns and corrections.", NEWS_LENGTH)


def _atom(request: HttpRequest, topic: Topic, about: str, length: int) -> HttpResponse:
    site = site_address(request)
    atom = Atom1Feed(
        _xml(topic.title), site + topic.path, about, feed_url=site + request.path, author_name="KernelIndex"
    )
    for item in news_of(topic, length):
        text = escape(_xml(" ".join(item.lines)))  # feed readers treat it as HTML
        atom.add_item(_xml(item.title), site + item.path, text, unique_id=item.id, updateddate=item.at)
    return HttpResponse(atom.writeString("utf-8"), content_type=atom.content_type)


def _xml(text: str) -> str:
    """Replace unprintable characters with spaces. XML cannot hold control characters, but a manifest's title can."""
    return "".join(char if char.isprintable() else " " for char in text)
