"""The manual keeps up with the product."""

import re
from pathlib import Path

from tests.releases import surface

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def test_every_command_option_and_setting_is_documented():
    named = [name.split() for name in surface.names() if not name.startswith("route")]
    spelled = {"command": "`{}", "option": "{}", "setting": "`{}`"}
    assert ["option", "import", "--gpu"] in named
    assert ["setting", "EMAIL_URL"] in named
    assert [words for words in named if spelled[words[0]].format(words[-1]) not in MANUAL] == []


def test_every_link_leads_to_a_file():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
