from argparse import ArgumentParser, Namespace
from pathlib import Path

from runs.cli.errors import CommandFailed
from runs.importers.inputs import InputFile
from runs.importers.kernelbench.index import INDEXED_LEVELS
from runs.importers.kernelbench.precisions import PRECISIONS
from runs.refusals import InvalidFields
from runs.scoring.files import baseline_in, is_published, one_result, precision_of, results_in
from runs.scoring.score import score, shipped_advice
from runs.scoring.tables import problem_rows
from runs.text.tables import as_markdown


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", metavar="RESULTS", help="an eval_results.json; with --problem, a time such as 1.2ms")
    parser.add_argument(
        "--baseline",
        nargs="+",
        action="extend",
        type=Path,
        required=True,
        metavar="FILE",
        help="eager, compiled or both",
    )
    parser.add_argument("--level", type=int, choices=INDEXED_LEVELS, required=True)
    parser.add_argument("--problem", help="score one time, of the problem with this number or file name")
    parser.add_argument("--gpu", metavar="NAME", help="your GPU, where the results do not name it")
    parser.add_argument("--dtype", choices=PRECISIONS, help="what both were timed in, which sets the floors")
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    parser.add_argument("--latex", action="store_true", help="print the summary as LaTeX")


def run(options: Namespace) -> None:
    problem, gpu, dtype = options.problem, options.gpu, options.dtype
    try:
        files = list(map(InputFile.at, options.baseline))
        dtype = precision_of(dtype, against_published=any(map(is_published, files)))
        if problem:
            own = one_result(options.level, problem, options.results, gpu, dtype)
        else:
            own = results_in(InputFile.at(Path(options.results)), options.level, gpu, dtype)
        baselines = [baseline_in(file, options.level, dtype) for file in files]
        result = score(own, baselines, shipped_advice, whole_level=not problem)
    except InvalidFields as invalid:
        raise CommandFailed(" ".join(invalid.errors.values())) from None
    if options.json:
        print(result.model_dump_json())
    elif options.latex:
        print(result.latex)
    elif problem:
        print(result.markdown)
    else:
        print(f"{as_markdown(problem_rows(result))}\n{result.markdown}")
