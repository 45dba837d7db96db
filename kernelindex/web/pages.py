"""What every page shares."""

from typing import Any

from django.conf import settings
from django.core.paginator import InvalidPage, Page, Paginator
from django.http import HttpRequest

from kernelindex.accounts.permissions import Permission, may
from kernelindex.api.bodies import Parsed, parse_query
from runs.refusals import NotFound

_NAVIGATION = (Permission.MODERATE, Permission.CURATE, Permission.ADMINISTER)


def layout(request: HttpRequest) -> dict[str, Any]:
    """Return every template's context: the signed-in member, and the permissions that the navigation checks."""
    user = request.user
    member = user if user.is_authenticated else None
    allowed = {permission.name.lower(): may(user, permission) for permission in _NAVIGATION} if member else {}
    return {"member": member, "may": allowed}


def site_address(request: HttpRequest) -> str:
    return settings.SITE_URL or f"{request.scheme}://{request.get_host()}"


def query_of(request: HttpRequest, shape: type[Parsed]) -> Parsed:
    """Parse a page's query string as its API route would, but ignore unknown parameters, which mail programs add."""
    return parse_query(shape, request.GET, known_only=True)


def page_of(
    request: HttpRequest, items: Any, size: int, count: int | None = None, parameter: str = "page"
) -> Page[Any]:
    """Return the requested page of `items`, or raise NotFound. Passing `count` saves a query."""
    paginator = Paginator(items, size)
    if count is not None:
        paginator.count = count
    try:
        return paginator.page(request.GET.get(parameter, 1))
    except InvalidPage:
        raise NotFound("This list has no such page.") from None
