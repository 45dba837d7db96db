"""Identifies the running code, so that an upgrade invalidates cached pages and styles."""

import hashlib
from functools import cache
from pathlib import Path

from django.apps import apps
from django.conf import settings

import runs


@cache
def release() -> str:
    """Return the version, with a checksum of SITE_URL and of the code, templates, styles and scripts."""
    folders = [Path(apps.get_app_config(app).path) for app in ("kernelindex", "attestations")]
    folders.append(Path(runs.__file__).parent)  # the toolkit too, which words and ranks what pages show
    checksum = hashlib.sha256(settings.SITE_URL.encode())
    for folder in (*folders, settings.TEMPLATE_FOLDER):
        for path in sorted(folder.rglob("*")):
            if path.suffix in (".py", ".html", ".css", ".js"):
                checksum.update(path.read_bytes())
    return f"{runs.__version__}-{checksum.hexdigest()[:10]}"
