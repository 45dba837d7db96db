"""The manual keeps up with the product."""

import re
from pathlib import Path

from django.core.management import get_commands

from runs.catalog.options import OPTIONS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def source_of(*patterns):
    return "\n".join(path.read_text(encoding="utf-8") for pattern in patterns for path in ROOT.glob(pattern))


def test_every_command_and_option_is_documented():
    commands = [f"`{name}" for name, app in get_commands().items() if app in ("kernelindex", "runs", "attestations")]
    options = re.findall(r'add_argument\(\s*"(--[\w-]+)"', source_of("*/management/**/*.py"))
    options += [f"--{name}" for name in OPTIONS]
    assert "--dry-run" in options
    assert [name for name in [*commands, *options] if name not in MANUAL] == []


def test_every_setting_is_documented():
    names = re.findall(
        r'(?:environ\.get|url_setting|rate_setting|number_setting)\("(\w+)"', source_of("kernelindex/*.py")
    )
    assert "EMAIL_URL" in names
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def test_every_link_leads_to_a_file():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
