"""Finds the survey that an address or a query names, or says why there is none."""

from collections.abc import Sequence

from runs.evidence.gpus import gpu_key, known_gpu
from runs.refusals import InvalidFields, NotFound, Withdrawn
from runs.site.models import Survey
from runs.site.sources.curated import survey_sources
from runs.site.surveys.tables import TABLES

USUAL_SYSTEM = "h100_sxm"


def shown(surveys: Sequence[Survey]) -> Sequence[Survey]:
    if not surveys:
        command = f"kernelindex sync {' '.join(survey_sources())}"
        raise NotFound(f"This site does not hold that survey. Its operator can run `{command}`.")
    if not surveys[0].source.may_redistribute:
        raise Withdrawn(surveys[0].source.withdrawal_reason)
    return surveys


def surveys_of(table: str) -> Sequence[Survey]:
    """The current snapshot's, one for each GPU."""
    if table not in TABLES:
        raise NotFound(f"No survey has this name. There are {', '.join(TABLES)}.")
    return shown(list(Survey.objects.whole().current().filter(table_name=table)))


def answers_to(survey: Survey, gpu: str) -> bool:
    names = (survey.gpu_slug, survey.system, survey.system.partition("_")[0], survey.device)
    return gpu_key(gpu) in map(gpu_key, names) or (known_gpu(gpu) or gpu) == known_gpu(survey.device)


def on_gpu(surveys: Sequence[Survey], gpu: str | None) -> Survey:
    """By the GPU's slug, or by either of the source's names for it."""
    if found := next((one for one in surveys if answers_to(one, gpu or USUAL_SYSTEM)), None if gpu else surveys[0]):
        return found
    slugs = ", ".join(dict.fromkeys(one.gpu_slug for one in surveys))
    raise InvalidFields({"gpu": f"Nothing was measured on “{gpu}”. There are {slugs}."})
