"""What `check --deploy` adds to Django's own."""

import os
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Warning, register


@register(deploy=True)
def production_settings(**arguments: Any) -> list[CheckMessage]:
    has_key = bool(os.environ.get("SECRET_KEY"))
    lacks = {
        "SECRET_KEY is not set, so each machine makes its own, and cannot read the others' sessions.": not has_key,
        "EMAIL_URL is not set, so mail, with its sign-in links, is printed.": not settings.CONTRIBUTORS_VERIFY_EMAIL,
    }
    return [Warning(text, id=f"kernelindex.W00{n}") for n, (text, lacking) in enumerate(lacks.items(), 1) if lacking]
