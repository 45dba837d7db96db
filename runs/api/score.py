from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser
from rest_framework.request import Request

from kernelindex.api.problem_details import replies
from kernelindex.api.shapes import reply
from kernelindex.api.views import Endpoint
from kernelindex.web.throttles import SiteThrottle
from runs.scoring.published import PublishedBaselines, published_baselines
from runs.scoring.requests import ScoreRequest, score_request
from runs.scoring.scorecard import Score

_FILE = {"type": "string", "format": "binary"}
_FILES = {
    "results": _FILE | {"description": "A KernelBench eval_results.json."},
    "baseline": {"type": "array", "items": _FILE, "description": "Your own timing files: eager, compiled or both."},
}
_FORM = ScoreRequest.model_json_schema()


class ScoreEndpoint(Endpoint):
    parser_classes = [MultiPartParser, FormParser, JSONParser]

    @extend_schema(
        operation_id="listBaselines",
        summary="The published baselines to score against",
        responses=replies({200: PublishedBaselines}),
    )
    def get(self, request: Request) -> HttpResponse:
        return reply(published_baselines())

    @extend_schema(
        operation_id="score",
        summary="Score KernelBench results. Needs no key, and stores nothing",
        request={
            "multipart/form-data": _FORM | {"properties": _FILES | _FORM["properties"]},
            "application/x-www-form-urlencoded": _FORM,
            "application/json": ScoreRequest,
        },
        responses=replies({200: Score}, 413, 415),
    )
    def post(self, request: Request) -> HttpResponse:
        SiteThrottle("score").allow_request(request)
        given = self.given()
        return reply(score_request(request, request.POST.dict() if request.POST or request.FILES else given))
