from django.template import Library
from django.templatetags.static import static

from kernelindex.web.release import release

register = Library()


@register.simple_tag
def asset(name: str) -> str:
    """With the release in its address, so that a browser can keep it."""
    return f"{static(f'kernelindex/{name}')}?v={release()}"
