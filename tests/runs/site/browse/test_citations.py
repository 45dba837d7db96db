import json
import re

import bibtexparser
import pytest
import rispy
import time_machine
from citeproc import Citation, CitationItem, CitationStylesBibliography, CitationStylesStyle, formatter
from citeproc.source.json import CiteProcJSON
from pylatexenc import latex2text, macrospec
from pylatexenc.latexwalker import get_default_latex_context_db

from runs.site.catalog import corrections
from runs.site.catalog.publish import publish
from tests.support.catalogue import entry, stored

AWKWARD = r"100% a&b c_d #1 $2 {x} }{{ ~y ^z \w é ñ Ø -- </script>"


def from_latex(text):
    """pylatexenc's reading, taught the four standard text symbols that it lacks."""
    symbols = {"textbraceleft": "{", "textbraceright": "}", "textless": "<", "textgreater": ">", "textasciicircum": "^"}
    words = latex2text.get_default_latex_context_db()
    words.add_context_category("more", [latex2text.MacroTextSpec(*pair) for pair in symbols.items()], prepend=True)
    syntax = get_default_latex_context_db()
    syntax.add_context_category("more", [macrospec.MacroSpec(name) for name in symbols])
    return latex2text.LatexNodes2Text(words).latex_to_text(text, latex_context=syntax, tolerant_parsing=False)


def parsed_titles(client, run):
    def get(extension):
        return client.get(f"/runs/{run.uuid}/cite.{extension}").text

    library = bibtexparser.parse_string(get("bib"))
    assert (len(library.entries), library.failed_blocks) == (1, [])
    [reference] = rispy.loads(get("ris").replace("\r\n", "\n"))
    [item] = items = json.loads(get("json"))
    bibliography = CitationStylesBibliography(
        CitationStylesStyle("harvard-cite-them-right", validate=False), CiteProcJSON(items), formatter.plain
    )
    bibliography.register(Citation([CitationItem(item["id"])]))
    assert item["title"] in str(bibliography.bibliography()[0])
    page = client.get(f"/runs/{run.uuid}").text
    markup = json.loads(re.search(r'(?s)<script type="application/ld\+json">(.*?)</script>', page)[1])
    assert (markup["@type"], markup["identifier"]) == ("Dataset", run.digest)
    return {from_latex(library.entries[0]["title"]), reference["title"], item["title"], markup["name"]}


def test_an_awkward_title_survives_real_parsers(db, client):
    item = entry(title=AWKWARD + "\nER  - ")
    publish([item])
    assert parsed_titles(client, stored(item)) == {f"{AWKWARD} ER - : alpha on NVIDIA L4 (box)"}


@pytest.mark.parametrize(
    ("extension", "accessed"),
    [("txt", "2027-02-03"), ("bib", "2027-02-03"), ("ris", "2027/02/03"), ("json", "[[2027,2,3]]")],
)
def test_every_format_has_what_a_citation_needs(run, client, extension, accessed):
    with time_machine.travel("2027-02-03T12:00:00Z"):
        text = client.get(f"/runs/{run.digest}/cite.{extension}").text
    facts = ["Conv2d Min Add Multiply", "NVIDIA H100 80GB HBM3", "3.54 ms", "KernelBench baseline timings", run.digest]
    assert [fact for fact in [*facts, f"http://testserver/runs/{run.uuid}"] if fact not in text] == []
    assert accessed in "".join(text.split())


def test_the_permalink_uses_the_sites_address_when_it_is_set(run, client, settings):
    settings.SITE_URL = "https://example.org"
    assert f"https://example.org/runs/{run.uuid} " in client.get(f"/runs/{run.uuid}/cite.txt").text


def test_a_citation_says_when_its_run_is_corrected(run, runner_up, client):
    corrections.dispute_run(run.pk, "In doubt.")
    corrections.supersede_run(run.pk, runner_up.pk, "Mislabelled.")
    corrections.retract_run(run.pk, "Wrong shapes.")
    [title] = parsed_titles(client, run)
    assert title.startswith("[Retracted] [Superseded] [Disputed] Conv2d")
    assert "Retracted: Wrong shapes." in client.get(f"/runs/{run.uuid}/cite.txt").text
