from django.urls import include, path

from kernelindex import admin
from kernelindex.api import dialect
from kernelindex.web import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("api/v1/", include("runs.api.urls")),
    path("api/v1/", include("attestations.api.urls")),
    path("api/v1/", include("kernelindex.api.urls")),
    path(dialect.PREFIX, include("runs.api.ki.urls")),
    path(dialect.PREFIX, include("attestations.api.ki")),
    path("", include("runs.urls")),
    path("", include("attestations.urls")),
    path("", include("kernelindex.accounts.urls")),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "kernelindex.web.errors.bad_request"
handler403 = "kernelindex.web.errors.forbidden"
handler404 = "kernelindex.web.errors.not_found"
handler500 = "kernelindex.web.errors.server_error"
