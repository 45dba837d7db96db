from django.template import Library
from django.templatetags.static import static

from kernelindex.web.release import release

register = Library()


@register.simple_tag
def asset(name: str) -> str:
    """Return a static file's URL with the release in it, so that a browser can cache it until an upgrade."""
    return f"{static(f'kernelindex/{name}')}?v={release()}"
