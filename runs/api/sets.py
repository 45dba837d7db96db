"""A result set as JSON."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from django.http import HttpResponseBase, StreamingHttpResponse

from kernelindex.api.endpoints import answers
from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import reply
from kernelindex.web.downloads import FileDownload
from runs.catalog.jobs import open_set_runs
from runs.scoring.set_pages import SetPage, SetQuery, public_version, set_page


@answers(
    "GET",
    "getSet",
    "One version of a result set. 503 while the list of all of a large one's runs is being built",
    responses=replies({200: SetPage}, 404, 451, 503),
)
def get_set(slug: str, query: SetQuery) -> HttpResponseBase:
    version = public_version(slug, query.version)
    if not (version.is_large and query.is_for_all_runs):
        return reply(set_page(slug, query))
    page = set_page(slug, query.model_copy(update={"version": version.number, "limit": 1}))
    page.next_cursor = None
    return StreamingHttpResponse(_with_runs(page, open_set_runs(version)), content_type="application/json")


def _with_runs(page: SetPage, runs: IO[bytes]) -> Iterator[bytes]:
    with runs:
        yield page.model_dump_json(exclude={"runs"}).encode().removesuffix(b"}") + b',"runs":'
        yield from iter(partial(runs.read, FileDownload.block_size), b"")
        yield b"}"
