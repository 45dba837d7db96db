import sys
from argparse import ArgumentParser, Namespace

from pydantic_core import to_json
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from runs.cli.errors import CommandFailed
from runs.cli.options import add_site_options, site_from
from runs.client.answers import Answer, answers_in, why_none
from runs.manifests.faults import printable
from runs.replies.search import SearchResult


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
        console = Console(highlight=False)
        for answer in answers:
            _print(console, answer, site.url)
        if found.ignored:
            console.print(_text(f"Ignored: {' '.join(found.ignored)}"))
        if found.total > len(found.groups):
            console.print(_text(f"These are {len(found.groups)} of {found.total:,} groups."))
    if not answers:
        raise CommandFailed(printable(why_none(found), 1000))


def _text(text: str, style: str = "") -> Text:
    """A contributor wrote it, so it is neither markup nor a terminal's code."""
    return Text(printable(text, 1000), style)


def _print(console: Console, answer: Answer, site: str) -> None:
    console.print(_text(answer.title, "bold"))
    if answer.differs:
        console.print(_text(f"Not a match: {answer.differs}.", "yellow"))
    table = Table("Rank", "Implementation", Column("Result", justify="right", no_wrap=True), "Verdict", box=None)
    for one in answer.rows:
        named = Text("\n").join([_text(one.name), *(_text(caution, "yellow") for caution in one.cautions)])
        table.add_row(str(one.rank or "–"), named, _text(one.figure), _text(one.verdict.replace("_", " ")))
    if answer.rows:
        console.print(table)
    console.print(_text(site + answer.path, "dim"), soft_wrap=True, end="\n\n")
