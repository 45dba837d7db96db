"""Rows of text as CSV, Markdown or LaTeX, in which the text stays text."""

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
    csv.writer(output).writerows([_not_a_formula(cell) for cell in row] for row in rows)
    return output.getvalue()


def _not_a_formula(cell: Cell) -> Cell:
    """Also after a semicolon or a tab, where a spreadsheet in another locale would start a cell."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])", r"\1'", cell) if isinstance(cell, str) else cell


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in rows]
    lines.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def latex_text(text: str) -> str:
    """Letters with accents stay as UTF-8, which LaTeX reads by default."""
    return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))


def as_latex(rows: Sequence[Sequence[str]], note: str) -> str:
    """The first column is text, which wraps, and the others figures. It needs no package."""
    header, *body = (" & ".join(map(latex_text, row)) + " \\\\\n" for row in rows)
    # An address or a digest has no place of its own to break at.
    broken = "\\allowbreak{}".join(map(latex_text, re.findall(r"(?s)(?:\S{0,23}\s)*\S{0,24}", note)[:-1]))
    return (
        "{\\footnotesize\\raggedright\\setlength{\\tabcolsep}{3pt}\n"
        f"\\begin{{tabular}}{{p{{0.3\\linewidth}}{'r' * (len(rows[0]) - 1)}}}\n{header}\\hline\n{''.join(body)}"
        f"\\end{{tabular}}\n\n{broken}\\par}}\n"
    )
