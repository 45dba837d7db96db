from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from attestations.log import public_log
from kernelindex.api.paging import PageQuery
from kernelindex.web.pages import query_of
from runs.views.pages import catalogue_page


@catalogue_page
def page(request: HttpRequest) -> HttpResponse:
    context = {"page": public_log(query_of(request, PageQuery)), "twin": reverse("api_get_log")}
    return render(request, "attestations/log.html", context)
