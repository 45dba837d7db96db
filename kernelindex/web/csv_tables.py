"""Any page's table as CSV. Add `csv=PATH` to the page's URL, where PATH locates the rows in the page's JSON."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from pydantic import BaseModel

from kernelindex.api.paging import MAX_LIMIT
from kernelindex.web.flattening import Row, flatten_rows, with_header
from kernelindex.web.pages import site_address
from kernelindex.web.throttles import SiteThrottle
from runs.manifests.fields import slugify
from runs.refusals import InvalidFields
from runs.text.tables import as_csv

MAX_PAGES, MAX_ROWS = 25, 10_000  # past either, the CSV's last line gives the address of the rest


def csv_response(
    request: HttpRequest, page: BaseModel, more: Callable[..., BaseModel] | None = None, query: Any = None
) -> HttpResponse:
    """Return the rows that `?csv=` names as a CSV download.

    `more` builds the page for another query, so that the table can follow `nextCursor` past the first page.
    """
    paths, rows = [path.split(".") for path in request.GET["csv"].split(",")[:4]], list[Row]()
    for number in range(MAX_PAGES):
        record = page.model_dump(mode="json")
        try:
            rows += (row for path in paths for row in flatten_rows(record, path))
        except KeyError as error:
            raise InvalidFields({"csv": f"This page has no table named {error}. Its JSON gives the names."}) from None
        cursor = record.get("nextCursor")
        if not cursor or more is None or len(rows) >= MAX_ROWS or number + 1 == MAX_PAGES:
            break
        if number == 0:  # a table of several pages counts once against the limit on costly requests
            SiteThrottle("score").allow_request(request)
        page = more(query=query.model_copy(update={"cursor": cursor, "limit": MAX_LIMIT}))
    lines = with_header(rows)
    headers = {"Content-Disposition": f'attachment; filename="kernelindex-{slugify(request.path) or "home"}.csv"'}
    if cursor:
        parameters = request.GET.copy()
        parameters["cursor"] = cursor
        lines.append([f"This table goes on at {site_address(request)}{request.path}?{parameters.urlencode()}"])
    return HttpResponse(as_csv(lines), content_type="text/csv; charset=utf-8", headers=headers)
