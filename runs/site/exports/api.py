"""The catalogue as files, and the list of them."""

from contextlib import suppress
from typing import Any

from django.http import HttpResponseBase
from django.urls import URLPattern
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request

from kernelindex.api.endpoints import api_method, endpoint
from kernelindex.api.problem_details import replies
from kernelindex.web.downloads import download
from runs.refusals import BeingBuilt, NotFound, Withdrawn
from runs.site.catalog import cautions
from runs.site.exports.data_files import ROUTES, data_files
from runs.site.exports.files import EXPORTS
from runs.site.exports.jobs import ready_export
from runs.site.models import Survey
from runs.site.surveys.judging import SurveyRanker

_PARQUET = EXPORTS["runs.parquet"].media_type


def _file_replies(media_type: str, *errors: int) -> dict[Any, Any]:
    return replies({(status, media_type): OpenApiTypes.BINARY for status in (200, 206)} | {416: None}, *errors)


def export_route(name: str) -> URLPattern:
    """Return the URL pattern of the endpoint that downloads this export."""
    (route, operation_id, about), media_type = ROUTES[name], EXPORTS[name].media_type

    @api_method("GET", operation_id, f"{about}. 503 while it is being built", responses=_file_replies(media_type, 503))
    def get(request: Request) -> HttpResponseBase:
        with suppress(FileNotFoundError):  # a newer build has just replaced it
            if export := ready_export(name):
                return download(request, export.file, name, media_type, export.digest, export.built_at)
        raise BeingBuilt("The export")

    return endpoint(f"exports/{name}", route, get, is_cached=False)


@api_method("GET", "getSurveyFile", "One table on one GPU, as measured", responses=_file_replies(_PARQUET, 404, 451))
def survey_file(request: Request, table: str, system: str) -> HttpResponseBase:
    if (survey := Survey.objects.whole().current().filter(table_name=table, system=system).first()) is None:
        raise NotFound("No survey here has this table and GPU. /data lists them.")
    if not survey.source.may_redistribute:
        raise Withdrawn(survey.source.withdrawal_reason)
    name, grid = f"{table}-{system}.parquet", survey.grid
    response = download(request, survey.file, name, _PARQUET, survey.digest, grid.published_at)
    response[cautions.HEADER] = ", ".join(sorted(SurveyRanker(survey).kinds_of_correction()))
    return response


list_files = api_method("GET", "listExports", "Every file, with its date, size, digest, columns and licences")(
    data_files
)
