"""Formats a score as tables, in Markdown and LaTeX."""

from runs.evidence.checks import FLOORS
from runs.evidence.quantities import quantity
from runs.replies.scores import Figures, Score, ScoredProblem
from runs.text.tables import as_latex, as_markdown, markdown_text
from runs.text.wording import ratio


def _cells(figures: Figures) -> list[str]:
    mean = "none" if figures.geomean is None else f"{figures.geomean:.4f}"
    return [f"{figures.correct} of {figures.problems}", mean, *(f"{share:.2f}" for share in figures.fast_p.values())]


def summary_rows(score: Score) -> list[list[str]]:
    rows = [["Against", "Correct", "Geomean", *(f"fast_{p}" for p in score.fast_p)]]
    for result in score.against.values():
        rows.append([f"{result.label}, strict", *_cells(result.strict)])
        rows.append([f"{result.label}, as KernelBench counts", *_cells(result)])
    return rows


def problem_rows(score: Score) -> list[list[str]]:
    rows = [["Problem", "Time", *(f"Over {result.label}" for result in score.against.values()), "Remarks"]]
    for problem in score.results:
        found = (problem.speedups.get(kind) for kind in score.against)
        speedups = [f"{ratio(item.speedup)} {item.outcome}" if item else "" for item in found]
        remarks = [check.id.replace("_", " ") for check in problem.checks if check.is_decisive]
        if problem.advisories:
            remarks.append("advisory")
        remarks += problem.notes
        time = quantity(problem.observed_ns) if problem.observed_ns else problem.status.replace("_", " ")
        rows.append([f"{problem.number} {problem.name}", time, *speedups, "; ".join(remarks)])
    return rows


def _single_problem_rows(score: Score) -> list[list[str]]:
    """Return the table for a score of one problem: a speedup and a verdict for each baseline, and no fast_p."""
    [problem] = score.results
    rows = [["Against", "Its time", "Yours", "Speedup", "Verdict"]]
    for kind, result in score.against.items():
        item, own = problem.speedups.get(kind), quantity(problem.observed_ns) if problem.observed_ns else ""
        figures = [quantity(item.baseline_ns), own, ratio(item.speedup)] if item else ["none", own, ""]
        rows.append([result.label, *figures, item.outcome if item else ""])
    return rows


def _floors_and_notes(problem: ScoredProblem) -> list[str]:
    floors = [f"{check.title.capitalize()}: {check.detail}" for check in problem.checks if check.id in FLOORS]
    notes = [note for note in problem.notes if not any(floor.endswith(note) for floor in floors)]
    return [f"Problem {problem.number}, {problem.name}.", *floors, *notes]


def with_tables(score: Score) -> Score:
    """Fill in the score's `markdown` and `latex`, and return it.

    Both include the warnings and citations, since a table is quoted without its page.
    """
    taken_out = (
        f"Taken out of the strict figures against {result.label}: "
        + "; ".join(f"#{item.number} ({', '.join(item.reasons)})" for item in result.taken_out)
        + "."
        for result in score.against.values()
        if result.taken_out
    )
    advice = (f"Advisory on #{p.number}: {item.text}" for p in score.results if p.speedups for item in p.advisories)
    notes = [f"KernelBench level {score.level}.", *score.warnings, *taken_out, *advice]
    notes += [f"Baseline: {citation}" for citation in score.citations]
    if score.problems == 1:
        rows = latex_rows = _single_problem_rows(score)
        notes[1:1] = _floors_and_notes(score.results[0])
        legend = []
    else:
        rows = summary_rows(score)
        # Shorter headings, so that the table fits an article's page.
        latex_rows = [[*rows[0][:3], *score.fast_p], *rows[1:]]
        legend = ["The last columns are fast_p, for the p above each."]
    score.markdown = as_markdown(rows) + "\n" + "".join(f"- {markdown_text(note)}\n" for note in notes)
    score.latex = as_latex(latex_rows, " ".join(legend + notes))
    return score
