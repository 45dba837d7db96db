"""A score as tables to paste."""

from runs.citations import latex_text
from runs.evidence.quantities import quantity
from runs.rendering.tables import as_latex, as_markdown, markdown_text
from runs.rendering.text import ratio
from runs.scoring.scorecard import Figures, Score


def _cells(figures: Figures) -> list[str]:
    mean = "none" if figures.geomean is None else f"{figures.geomean:.4f}"
    return [f"{figures.correct} of {figures.problems}", mean, *(f"{share:.2f}" for share in figures.fast_p.values())]


def summary_rows(score: Score) -> list[list[str]]:
    rows = [["Against", "Correct", "Geomean", *(f"fast_{p}" for p in score.fast_p)]]
    for result in score.against.values():
        rows += [[result.label, *_cells(result)], [f"{result.label}, strict", *_cells(result.strict)]]
    return rows


def problem_rows(score: Score) -> list[list[str]]:
    rows = [["Problem", "Time", *(f"Over {result.label}" for result in score.against.values()), "Remarks"]]
    for problem in score.results:
        found = (problem.speedups.get(kind) for kind in score.against)
        speedups = [f"{ratio(item.speedup)} {item.verdict.replace('_', ' ')}" if item else "" for item in found]
        remarks = [check.id.replace("_", " ") for check in problem.checks if check.is_decisive]
        remarks += ["advisory"] * bool(problem.advisories) + problem.notes
        time = quantity(problem.observed_ns) if problem.observed_ns else problem.status.replace("_", " ")
        rows.append([f"{problem.number} {problem.name}", time, *speedups, "; ".join(remarks)])
    return rows


def with_tables(score: Score) -> Score:
    """The warnings and citations go along, since a table is quoted without its page."""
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
    score.markdown = as_markdown(summary_rows(score)) + "\n" + "".join(f"- {markdown_text(note)}\n" for note in notes)
    score.latex = as_latex(summary_rows(score)) + f"\n{{\\footnotesize {latex_text(' '.join(notes))}\\par}}\n"
    return score
