"""Reads the environment for the settings, and rejects bad values by name."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from runs.home import home_folder

PACKAGE = Path(__file__).resolve().parent


def url_setting(name: str, schemes: tuple[str, ...]) -> str:
    """Return the URL in an environment variable, or "" if it is unset.

    An error never quotes the value, since it may hold a password.
    """
    value = os.environ.get(name, "").strip()
    try:
        parts = urlsplit(value)
        valid = parts.scheme in schemes and parts.port != 0
    except ValueError:
        valid = False
    if value and not valid:
        raise ImproperlyConfigured(f"{name} must be a URL that starts with {' or '.join(s + '://' for s in schemes)}")
    return value


def home() -> Path:
    try:
        return home_folder()
    except OSError as error:
        cause = f"cannot make the folder {error.filename}: {error.strerror}"
        raise ImproperlyConfigured(f"KERNELINDEX_HOME: {cause}") from None


def secret_key(folder: Path) -> str:
    """Return SECRET_KEY from the environment, or else the key stored in `folder`, generating it on first use."""
    if given := os.environ.get("SECRET_KEY"):
        return given
    path = folder / "secret-key"
    try:
        if not (path.exists() and path.stat().st_size):
            with FileLock(folder / "secret-key.lock"):
                path.touch(mode=0o600)
                if not path.read_text():
                    path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"cannot keep the secret key in {path}: {error.strerror}") from None


def site_url() -> str:
    value = url_setting("SITE_URL", ("https", "http")).rstrip("/")
    parts = urlsplit(value)
    if value and (not parts.hostname or value != f"{parts.scheme}://{parts.netloc}"):
        raise ImproperlyConfigured("SITE_URL must be a scheme and a host with no path, such as https://example.org")
    return value


def number_setting(name: str, default: int, least: int) -> int:
    value = os.environ.get(name, "").strip() or str(default)
    if not (value.isdecimal() and least <= int(value) < 10**6):
        raise ImproperlyConfigured(f"{name} must be a whole number, of at least {least}")
    return int(value)


def log_format(default: str) -> str:
    value = os.environ.get("LOG_FORMAT", "").strip().lower() or default
    if value not in ("plain", "json"):
        raise ImproperlyConfigured("LOG_FORMAT must be plain or json")
    return value


def rate_setting(name: str, default: str) -> tuple[int, int] | None:
    """Parse a rate such as `600/minute` into (requests, seconds). Return None for `off`."""
    value = os.environ.get(name, "").strip().lower() or default
    seconds = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
    count, _, period = value.partition("/")
    if value != "off" and not (count.isdecimal() and period in seconds):
        raise ImproperlyConfigured(f"{name} must be off, or a number for each {', '.join(seconds)}, as in 600/minute")
    return None if value == "off" else (int(count), seconds[period])


def database(folder: Path) -> dict[str, Any]:
    """Return Django's database settings: PostgreSQL if DATABASE_URL is set, or else SQLite in `folder`."""
    if url := url_setting("DATABASE_URL", ("postgres", "postgresql")):
        config: dict[str, Any] = environ.Env.db_url_config(url)
        options = {
            "connect_timeout": 2,
            "tcp_user_timeout": 10_000,
            # Planning a page's queries takes longer than running them, so those that recur are prepared.
            "server_side_binding": True,
            "prepare_threshold": 2,
            # Short waits, so that an outage gets a quick 503, and its end is noticed at the next request.
            "pool": {"min_size": 1, "max_size": 12, "timeout": 2, "reconnect_timeout": 2},
        }
        return config | {"CONN_MAX_AGE": 0, "OPTIONS": options | config.get("OPTIONS", {})}
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / "kernelindex.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that starts as a reader cannot wait for the write lock, and fails as locked instead.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # Each thread has a page cache, here of 512 kB. The operating system's cache backs it.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-512",
        },
    }


def mail_server() -> dict[str, Any]:
    """Return Django's EMAIL_* settings, or an empty dict if EMAIL_URL is unset."""
    url = url_setting("EMAIL_URL", ("smtp", "smtp+tls", "smtp+ssl"))
    return environ.Env.email_url_config(url) if url else {}


def sign_in_providers() -> dict[str, dict[str, Any]]:
    """Return allauth's SOCIALACCOUNT_PROVIDERS for each provider whose client id and secret are set."""
    providers: dict[str, dict[str, Any]] = {}
    for provider in ("github", "orcid"):
        names = [f"{provider.upper()}_CLIENT_ID", f"{provider.upper()}_CLIENT_SECRET"]
        client_id, secret = map(os.environ.get, names)
        if bool(client_id) != bool(secret):
            raise ImproperlyConfigured(f"set both {' and '.join(names)}, or neither")
        if client_id:
            providers[provider] = {"APPS": [{"client_id": client_id, "secret": secret}]}
    if "github" in providers:
        server = url_setting("GITHUB_URL", ("https", "http"))
        providers["github"] |= {"SCOPE": ["user:email"]} | ({"GITHUB_URL": server} if server else {})
    return providers
