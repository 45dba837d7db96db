"""A result set as JSON."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from django.http import HttpResponseBase, StreamingHttpResponse

from kernelindex.api.bodies import reply
from kernelindex.api.endpoints import api_method
from kernelindex.api.problem_details import replies
from kernelindex.web.downloads import FileDownload
from runs.site.sets.files import open_set_runs
from runs.site.sets.pages import SetPage, SetQuery, public_version, set_page


@api_method(
    "GET",
    "getSet",
    "One version of a result set. 503 while the list of all of a large one's runs is being built",
    responses=replies({200: SetPage}, 404, 451, 503),
)
def get_set(slug: str, query: SetQuery) -> HttpResponseBase:
    version = public_version(slug, query.version)
    if not query.needs_stored_runs(version):
        return reply(set_page(version, query))
    page = set_page(version, query.model_copy(update={"limit": 1}))
    page.next_cursor = None
    return StreamingHttpResponse(_with_runs(page, open_set_runs(version)), content_type="application/json")


def _with_runs(page: SetPage, runs: IO[bytes]) -> Iterator[bytes]:
    with runs:
        yield page.model_dump_json(exclude={"runs"}).encode().removesuffix(b"}") + b',"runs":'
        yield from iter(partial(runs.read, FileDownload.block_size), b"")
        yield b"}"
