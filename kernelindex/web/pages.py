"""What every page shares."""

from functools import cache
from typing import Any

from django.conf import settings
from django.core.paginator import InvalidPage, Page, Paginator
from django.http import HttpRequest
from django.templatetags.static import static
from django.urls import reverse

from kernelindex.accounts.permissions import Permission, may
from kernelindex.api.shapes import Parsed, parse_query
from kernelindex.refusals import NotFound
from kernelindex.web.release import release

_ASSETS = {
    "colours": "colours.css",
    "stylesheet": "site.css",
    "script": "site.js",
    "icon": "icon.svg",
    "admin_stylesheet": "admin.css",
}
_NAVIGATION = (Permission.MODERATE, Permission.CURATE, Permission.ADMINISTER)
_LINKS = ("home", "submit", "moderation_log", "api_docs", "account_login")


@cache
def static_layout() -> dict[str, Any]:
    """The layout's addresses, worked out once: reversing them is a tenth of rendering a run page."""
    assets = {name: f"{static(f'kernelindex/{file}')}?v={release()}" for name, file in _ASSETS.items()}
    return {"layout": assets | {name: reverse(name) for name in _LINKS}}


def layout(request: HttpRequest) -> dict[str, Any]:
    user = request.user
    member = user if user.is_authenticated else None
    allowed = {permission.name.lower(): may(user, permission) for permission in _NAVIGATION} if member else {}
    return static_layout() | {"member": member, "may": allowed}


def site_address(request: HttpRequest) -> str:
    return settings.SITE_URL or f"{request.scheme}://{request.get_host()}"


def query_of(request: HttpRequest, shape: type[Parsed]) -> Parsed:
    """A page takes its JSON twin's parameters, and ignores others, such as those that mail programs add."""
    return parse_query(shape, request.GET, known_only=True)


def page_of(request: HttpRequest, items: Any, size: int, count: int | None = None) -> Page[Any]:
    """`count` saves a query where the caller knows it."""
    paginator = Paginator(items, size)
    if count is not None:
        paginator.count = count
    try:
        return paginator.page(request.GET.get("page", 1))
    except InvalidPage:
        raise NotFound("This list has no such page.") from None
