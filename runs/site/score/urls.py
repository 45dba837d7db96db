from django.urls import path
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser

from kernelindex.api.endpoints import endpoint
from runs.site.score import api, views

urlpatterns = [
    path("score", views.page, name="score"),
    endpoint("score", "api_score", api.baselines, api.score, parser_classes=[MultiPartParser, FormParser, JSONParser]),
]
