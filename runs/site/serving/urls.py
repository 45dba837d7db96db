from django.urls import path

from kernelindex.web.twins import Twin
from runs.site.serving import views
from runs.site.serving.pages import model_list
from runs.site.serving.related import model_page

urlpatterns = [
    *Twin(
        route="models",
        name="models",
        build=model_list,
        template="serving/models.html",
        operation_id="listModels",
        summary="Models",
    ).urls(),
    path("models/paste", views.pasted_model, name="pasted_model"),
    *Twin(
        route="models/<slug:slug>",
        name="model",
        build=model_page,
        template="serving/model.html",
        operation_id="getModel",
        summary="One layer's kernels, with their timings",
        errors=[404, 451],
    ).urls(),
]
