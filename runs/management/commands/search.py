from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from runs.client.answers import Answer, answers_in, why_none
from runs.management.user_side import UserSideCommand, add_site_options, site_from
from runs.manifests.faults import printable


class Command(UserSideCommand):
    help = "Asks a site, and prints a table in a terminal or JSON in a pipe."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("words", nargs="+", metavar="WORDS", help="such as: rmsnorm backward h100 4096")
        add_site_options(parser)
        parser.add_argument("--limit", type=int, default=5, help="of the groups; default: %(default)s")
        parser.add_argument("--json", action="store_true", help="print JSON in a terminal too")

    def run(self, words: list[str], limit: int, **options: Any) -> None:
        site = site_from(options)
        found = site.search(" ".join(words), limit)
        answers = [Answer("That names this page:", found.go_to, [])] if found.go_to else list(answers_in(found))
        if options["json"] or not self.stdout.isatty():
            self.stdout.write(found.model_dump_json())
        else:
            console = Console(highlight=False)
            for answer in answers:
                _print(console, answer, site.url)
            notes = [f"Ignored: {' '.join(found.ignored)}"] * bool(found.ignored)
            notes += [f"These are {len(found.groups)} of {found.total:,} groups."] * (found.total > len(found.groups))
            console.print(_text(" ".join(notes)), end="\n" * bool(notes))
        if not answers:
            raise CommandError(printable(why_none(found), 1000))


def _text(text: str, style: str = "") -> Text:
    """A contributor wrote it, so it is neither markup nor a terminal's code."""
    return Text(printable(text, 1000), style)


def _print(console: Console, answer: Answer, site: str) -> None:
    console.print(_text(answer.title, "bold"))
    if answer.differs:
        console.print(_text(f"Not a match: {answer.differs}.", "yellow"))
    table = Table("Rank", "Implementation", Column("Result", justify="right", no_wrap=True), "Verdict", box=None)
    for one in answer.entrants:
        named = Text("\n").join([_text(one.name), *(_text(caution, "yellow") for caution in one.cautions)])
        table.add_row(str(one.rank or "–"), named, _text(one.figure), _text(one.verdict.replace("_", " ")))
    if answer.entrants:
        console.print(table)
    console.print(_text(site + answer.path, "dim"), soft_wrap=True, end="\n\n")
