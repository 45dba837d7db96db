from django.urls import path

from kernelindex.api import reference, views
from kernelindex.api.endpoints import PREFIX, endpoint

urlpatterns = [
    endpoint("me", "api_me", views.me),
    endpoint("openapi.json", "openapi", views.openapi),
    path(f"{PREFIX}docs", reference.page, name="api_docs"),
]
