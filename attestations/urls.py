from django.urls import include, path

from runs.site.catalog import addresses  # noqa: F401 - it registers the converters

urlpatterns = [
    path("", include("attestations.texts.urls")),
    path("", include("attestations.texts.ki")),
    path("", include("attestations.submissions.urls")),
    path("", include("attestations.sets.urls")),
    path("", include("attestations.projects.urls")),
    path("", include("attestations.follows.urls")),
    path("", include("attestations.moderation.urls")),
]
