"""Checks of the settings that a public site needs, run at start and by Django's `check --deploy`."""

import os
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Warning, register
from django.core.exceptions import ImproperlyConfigured


def require_mail_if_public() -> None:
    """Raise ImproperlyConfigured if SITE_URL is set without EMAIL_URL. Web processes and workers call this at start."""
    if settings.SITE_URL and not settings.CONTRIBUTORS_VERIFY_EMAIL:
        raise ImproperlyConfigured(
            "SITE_URL is set, so set EMAIL_URL too. Without a mail server anyone could sign up under any address, "
            "and the links that reset passwords would be written to the log."
        )


@register(deploy=True)
def check_production_settings(**arguments: Any) -> list[CheckMessage]:
    found: list[CheckMessage] = []
    if not os.environ.get("SECRET_KEY"):
        text = "SECRET_KEY is not set, so each machine makes its own, and cannot read the others' sessions."
        found.append(Warning(text, id="kernelindex.W001"))
    if not settings.CONTRIBUTORS_VERIFY_EMAIL:
        text = "EMAIL_URL is not set, and a site with SITE_URL does not start without it."
        found.append(Error(text, id="kernelindex.E001"))
    return found
