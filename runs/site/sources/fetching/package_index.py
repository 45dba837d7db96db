"""Downloads a release's archive from the Python package index. It is read, and never built or installed."""

import ast
import gzip
import hashlib
import os
import re
import subprocess
import sys
import tarfile
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import requests

from runs.refusals import is_full_disk
from runs.site.sources.fetching import FetchFailed, Unreachable

MAX_ARCHIVE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_SECONDS = 300
STALL_SECONDS = 30

_KINDS = {"sdist": "source archive", "wheel": "wheel"}


def pip_setting(name: str) -> str | None:
    """Return a pip setting as `pip download` would see it: from the environment first, then from pip's files."""
    if value := os.environ.get(f"PIP_{name.upper().replace('-', '_')}"):
        return value
    with suppress(OSError, subprocess.SubprocessError):  # an environment may have no pip
        listed = subprocess.run(
            [sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True, timeout=30
        )
        settings = dict(line.split("=", 1) for line in listed.stdout.splitlines() if "=" in line)
        for section in ("download", "install", "global"):
            if value := settings.get(f"{section}.{name}"):
                return str(ast.literal_eval(value))
    return None


def files_in_archive(archive: Path, pattern: re.Pattern[str]) -> dict[str, bytes]:
    """Return the contents of a source archive's files that match the pattern, keyed by the pattern's first group."""
    try:
        # Counted first and as a stream: a header can claim any size, and tarfile would hold a long name whole.
        with gzip.open(archive) as stream:
            if stream.seek(MAX_UNPACKED_BYTES + 1) > MAX_UNPACKED_BYTES:
                raise FetchFailed(f"its archive unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB")
        files = {}
        with tarfile.open(archive, mode="r:gz") as members:
            for member in members:
                match = pattern.fullmatch(member.name)
                if match and member.isreg() and not member.issparse() and (content := members.extractfile(member)):
                    files[match[1]] = content.read()
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        raise FetchFailed(f"its archive cannot be read: {error}") from None
    return files


def download(project: str, version: str, sha256: str, kind: str, folder: Path, advance: Callable[[int], None]) -> Path:
    """Download a release into the folder, check its SHA-256, and return its path. `kind` is `sdist` or `wheel`."""
    import pypi_simple  # noqa: PLC0415 - no web process needs its HTML parser

    with pypi_simple.PyPISimple(pip_setting("index-url") or pypi_simple.PYPI_SIMPLE_ENDPOINT) as index:
        index.s.verify = pip_setting("cert") or True
        if proxy := pip_setting("proxy"):
            index.s.proxies = {"http": proxy, "https": proxy}
        try:
            page = index.get_project_page(project, timeout=STALL_SECONDS)
            sources = [item for item in page.packages if item.version == version and item.package_type == kind]
            if not sources:
                raise FetchFailed(f"the package index has no {_KINDS[kind]} of {project} {version}")
            chosen = next((item for item in sources if item.digests.get("sha256") == sha256), sources[0])
            with index.s.get(
                chosen.url, stream=True, timeout=STALL_SECONDS, headers={"Accept-Encoding": "identity"}
            ) as reply:
                reply.raise_for_status()
                path = folder / Path(chosen.filename).name
                _save(reply, path, advance)
        except pypi_simple.NoSuchProjectError:
            raise FetchFailed(f"the package index has no project {project}") from None
        except (requests.RequestException, pypi_simple.UnsupportedContentTypeError, OSError, ValueError) as error:
            if is_full_disk(error):
                raise FetchFailed("the disk is full") from None
            # Not the error's own text: an index's address can hold a password.
            status = getattr(getattr(error, "response", None), "status_code", None)
            raise Unreachable(f"the package index cannot be reached ({status or type(error).__name__})") from None
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
            raise FetchFailed(f"the archive of {project} {version} does not have the pinned SHA-256")
    return path


def _save(reply: requests.Response, path: Path, advance: Callable[[int], None]) -> None:
    deadline = time.monotonic() + MAX_SECONDS
    with path.open("wb") as stream:
        for chunk in reply.iter_content(2**14):
            stream.write(chunk)
            advance(0)
            if stream.tell() > MAX_ARCHIVE_BYTES:
                raise FetchFailed(f"its archive is larger than {MAX_ARCHIVE_BYTES // 2**20} MiB")
            if time.monotonic() > deadline:
                raise FetchFailed(f"its archive took more than {MAX_SECONDS} seconds to fetch")
