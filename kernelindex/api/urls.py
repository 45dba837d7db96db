from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.renderers import JSONRenderer

from kernelindex.api.views import MeEndpoint
from kernelindex.caching import public_page

urlpatterns = [
    path("me", MeEndpoint.as_view(), name="api_me"),
    path("openapi.json", public_page(SpectacularJSONAPIView.as_view(renderer_classes=[JSONRenderer])), name="openapi"),
]
