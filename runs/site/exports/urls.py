from django.urls import path

from kernelindex.api.endpoints import endpoint
from runs.site.exports import api, views
from runs.site.exports.data_files import ROUTES

urlpatterns = [
    path("data", views.page, name="data"),
    endpoint("exports", "api_data", api.list_files, is_cached=False),  # a build does not expire the cache
    *map(api.export_route, ROUTES),
    endpoint("exports/surveys/<slug:table>/<slug:system>.parquet", "api_survey_file", api.survey_file),
]
