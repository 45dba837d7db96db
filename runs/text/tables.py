"""Writes rows as CSV, Markdown or LaTeX, escaped so that no text is taken for a formula or markup."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime

Cell = str | float | datetime | None
_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "%&_#$"},
        # Not \{ and \}: BibTeX counts braces even after a backslash.
        "{": r"{\textbraceleft}",
        "}": r"{\textbraceright}",
        "~": r"{\textasciitilde}",
        "^": r"{\textasciicircum}",
        "\\": r"{\textbackslash}",
        "<": r"{\textless}",
        ">": r"{\textgreater}",
        "|": r"{\textbar}",
        "·": r"{\textperiodcentered}",
        "×": r"{\texttimes}",
        "µ": r"{\textmu}",
    }
)


def as_csv(rows: Iterable[Sequence[Cell]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows([_escape_formula(cell) for cell in row] for row in rows)
    return output.getvalue()


def _escape_formula(cell: Cell) -> Cell:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    That includes text after a semicolon, tab or line break, where a spreadsheet in another locale may start a cell.
    """
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])", r"\1'", cell) if isinstance(cell, str) else cell


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in rows]
    lines.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def latex_text(text: str) -> str:
    """Escape text for LaTeX. Letters with accents stay as UTF-8, which LaTeX reads by default."""
    return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))


def as_latex(rows: Sequence[Sequence[str]], note: str) -> str:
    """Return a LaTeX table that needs no package, with the note below it.

    The first column is text, which wraps, and the others are right-aligned figures.
    """
    header, *body = (" & ".join(map(latex_text, row)) + " \\\\\n" for row in rows)
    # Allow line breaks inside long words, such as a URL or a digest.
    broken = "\\allowbreak{}".join(map(latex_text, re.findall(r"(?s)(?:\S{0,23}\s)*\S{0,24}", note)[:-1]))
    return (
        "{\\footnotesize\\raggedright\\setlength{\\tabcolsep}{3pt}\n"
        f"\\begin{{tabular}}{{p{{0.3\\linewidth}}{'r' * (len(rows[0]) - 1)}}}\n{header}\\hline\n{''.join(body)}"
        f"\\end{{tabular}}\n\n{broken}\\par}}\n"
    )
