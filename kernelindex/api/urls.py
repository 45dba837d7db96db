from django.urls import path

from kernelindex.api import reference
from kernelindex.api.views import MeEndpoint, OpenApiEndpoint
from kernelindex.web.caching import public_page

urlpatterns = [
    path("me", MeEndpoint.as_view(), name="api_me"),
    path("openapi.json", public_page(OpenApiEndpoint.as_view()), name="openapi"),
    path("docs", reference.page, name="api_docs"),
]
