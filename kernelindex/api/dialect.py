"""Middleware for the routes that are compatible with kernelindex.com's API."""

import json
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from kernelindex.api.problem_details import MEDIA_TYPE
from kernelindex.web.logs import request_id

PREFIX = "api/ki/v1/"


def speak_dialect(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Under PREFIX, allow cross-origin POSTs, and give errors an upper-case `code` and a `requestId`."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if not request.path.startswith(f"/{PREFIX}"):
            return response
        if "Access-Control-Allow-Methods" in response:
            response["Access-Control-Allow-Methods"] += ", POST"
            response["Access-Control-Allow-Headers"] += ", Content-Type"
        if isinstance(response, HttpResponse) and response.get("Content-Type") == MEDIA_TYPE:
            problem = json.loads(response.content)
            response.content = json.dumps(problem | {"code": problem["code"].upper(), "requestId": request_id.get()})
            response["Content-Length"] = len(response.content)
        return response

    return middleware
