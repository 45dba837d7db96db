"""The manual keeps up with the product."""

import re
from pathlib import Path

from tests.releases import surface

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def documented_options():
    """By command, from the first cell of its row in the reference."""
    reference = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    shared = re.search(r"`READING` is (.*)", reference)[1]
    rows = re.findall(r"(?m)^\| `([a-z_]+)([^`]*)` \|", reference)
    return {name: set(re.findall(r"--[\w-]+", usage.replace("READING", shared))) for name, usage in rows}


def test_each_command_is_documented_with_exactly_its_own_options():
    named = [name.split() for name in surface.names()]
    commands = {words[1]: set() for words in named if words[0] == "command"}
    for _, command, option in (words for words in named if words[0] == "option"):
        commands[command].add(option)
    assert "--gpu" in commands["import"]
    assert documented_options() == commands | {"migrate": set()}


def test_every_setting_is_documented():
    settings = [name.split()[1] for name in surface.names() if name.startswith("setting")]
    assert "EMAIL_URL" in settings
    assert [name for name in settings if f"`{name}`" not in MANUAL] == []


def test_every_path_of_the_project_that_the_manual_names_is_there():
    paths = re.findall(r"`((?:runs|kernelindex|attestations|templates|tests|tools)/[\w/]+(?:\.py|/))`", MANUAL)
    assert len(paths) > 10
    assert [path for path in paths if "VERSION" not in path and not (ROOT / path).exists()] == []


def test_every_link_leads_to_a_file():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
