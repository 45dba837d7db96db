"""Validates and answers a request for a score, from the page or the API."""

from typing import Annotated, Any, Literal

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.utils import timezone
from pydantic import Field

from kernelindex.api.bodies import parse
from kernelindex.web.pages import site_address
from kernelindex.web.uploads import check_size
from runs.importers.fitting import MAX_GPU_NAME_LENGTH
from runs.importers.inputs import InputFile
from runs.importers.kernelbench.index import INDEXED_LEVELS
from runs.refusals import InvalidFields
from runs.replies.base import ApiInput, Filter
from runs.replies.scores import Score
from runs.scoring.files import baseline_in, is_published, one_result, precision_of, results_in
from runs.scoring.score import score
from runs.site.catalog.cautions import advisories_on
from runs.site.score.published import published_baseline

# A level with a hundred samples of each problem has about 6 MB and 250,000 values.
MAX_FILE_BYTES = 16 * 2**20
MAX_VALUES = 500_000


class ScoreRequest(ApiInput):
    level: Annotated[int, Field(ge=min(INDEXED_LEVELS), le=max(INDEXED_LEVELS))]
    published: Filter = Field("", description="The `id` of a published baseline, from `GET /score`.")
    problem: Filter | int = Field("", description="In place of a results file: one problem's number or file name.")
    time: Filter = Field("", description="That problem's time, with its unit, such as `1.2 ms`.")
    gpu: Filter = Field("", description="Your GPU, where the results do not name it.")
    dtype: Literal["", "fp32", "fp16", "bf16"] = Field(
        "", description="What both were timed in. Published baselines are fp32."
    )


def score_request(request: HttpRequest, fields: Any) -> Score:
    asked = parse(ScoreRequest, fields)
    results, baselines = (request.FILES.getlist(name) for name in ("results", "baseline"))
    check_size(*results, *baselines)
    if len(results) + bool(asked.problem or asked.time) != 1:
        raise InvalidFields({"results": "Give either one results file, or a problem and its time."})
    if bool(baselines) == bool(asked.published) or len(baselines) > 2:
        raise InvalidFields({"baseline": "Either pick a published baseline, or give one or two files of your own."})
    if len(asked.gpu) > MAX_GPU_NAME_LENGTH:
        raise InvalidFields({"gpu": f"A GPU's name has at most {MAX_GPU_NAME_LENGTH} characters."})
    files = [_input("baseline", file) for file in baselines]
    dtype = precision_of(asked.dtype or None, against_published=bool(asked.published) or any(map(is_published, files)))
    if results:
        timings = results_in(_input("results", results[0]), asked.level, asked.gpu or None, dtype)
    else:
        timings = one_result(asked.level, str(asked.problem), asked.time, asked.gpu or None, dtype)
    if asked.published:
        against = published_baseline(asked.published, asked.level, site_address(request), timezone.now().date())
    else:
        against = [baseline_in(file, asked.level, dtype) for file in files]
    return score(timings, against, advisories_on, whole_level=bool(results))


def _input(field: str, file: "UploadedFile[Any]") -> InputFile:
    """Read an uploaded file, refusing one that is too large or has too many values to parse in the web process."""
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES or sum(map(content.count, b",[{")) > MAX_VALUES:
        limits = f"{MAX_FILE_BYTES // 2**20} MB and {MAX_VALUES:,} values"
        raise InvalidFields(
            {field: f"A file to score may have at most {limits}. `kernelindex score` takes larger ones."}
        )
    return InputFile.of(file.name or "file", content)
