import shutil
import sys
import textwrap
from argparse import ArgumentParser, Namespace

from pydantic_core import to_json
from tabulate import tabulate

from runs.cli.errors import CommandFailed
from runs.cli.options import add_site_options, site_from
from runs.client.answers import Answer, AnswerRow, answers_in, lacking_sources, why_none
from runs.manifests.faults import printable
from runs.replies.search import SearchResult

OTHER_COLUMNS_WIDTH = 40


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORDS", help="such as: rmsnorm backward h100 4096")
    add_site_options(parser)
    parser.add_argument("--limit", type=int, default=5, help="of the groups; default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print JSON in a terminal too")


def run(options: Namespace) -> None:
    site = site_from(options)
    reply = site.ask("search", query={"q": " ".join(options.words), "limit": options.limit})
    found = site.read(SearchResult, reply)
    answers = [Answer("That names this page:", found.go_to, [])] if found.go_to else list(answers_in(found))
    if options.json or not sys.stdout.isatty():
        print(to_json(reply).decode())  # whole, with any fields that are newer than this release
    else:
        if found.not_a_match and answers:
            print(_safe(f"Not a match. {found.not_a_match}"), end="\n\n")
        for answer in answers:
            print(_as_text(answer, site.url), end="\n\n")
        if answers and found.missing_sources:
            print(_safe(lacking_sources(found)))
        if found.total > len(found.groups):
            print(f"These are {len(found.groups)} of {found.total:,} groups.")
    if not answers:
        raise CommandFailed(_safe(why_none(found)))


def _safe(text: str) -> str:
    """Return a contributor's text with no control characters, which a terminal would obey."""
    return printable(text, 1000)


def _as_text(answer: Answer, site: str) -> str:
    lines = list(map(_safe, [answer.title, *answer.said]))
    if answer.differs:
        lines.append(_safe(f"Not a match: {answer.differs}."))
    if answer.rows:
        lines.append(_table(answer.rows))
    return "\n".join([*lines, _safe(site + answer.path)])


def _table(rows: list[AnswerRow]) -> str:
    """Return the rows as a table that fits the terminal, with each one's cautions under its name."""
    width = max(shutil.get_terminal_size().columns - OTHER_COLUMNS_WIDTH, 30)
    cells = []
    for row in rows:
        lines = (row.name, row.at, row.share, row.selector, *row.cautions)
        named = "\n".join(textwrap.fill(_safe(text), width) for text in lines if text)
        cells.append([str(row.rank or "–"), named, _safe(row.figure), _safe(row.verdict.replace("_", " "))])
    headings = ["Rank", "Implementation", "Result", "Verdict"]
    return tabulate(cells, headings, disable_numparse=True, colalign=("right", "left", "right", "left"))
