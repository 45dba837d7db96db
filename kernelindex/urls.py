from django.urls import include, path

from kernelindex import admin
from kernelindex.web import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("", include("runs.site.urls")),
    path("", include("attestations.urls")),
    path("", include("kernelindex.api.urls")),
    path("", include("kernelindex.accounts.urls")),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "kernelindex.web.errors.bad_request"
handler403 = "kernelindex.web.errors.forbidden"
handler404 = "kernelindex.web.errors.not_found"
handler500 = "kernelindex.web.errors.server_error"
