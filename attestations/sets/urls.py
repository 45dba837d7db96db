from django.urls import path

from attestations.sets import api, views
from kernelindex.api.endpoints import endpoint
from runs.site.sets.urls import SET_LIST

urlpatterns = [
    path("sets/new", views.new, name="new_set"),
    path("sets/review/<slug:token>", views.review, name="review_set"),
    path("sets/review/<slug:token>/code", views.review_code, name="review_set_code"),
    path("sets/<set:slug>/<version:number>/case", views.case, name="set_case"),
    path("cases/<int:case_id>/set", views.edit, name="edit_set"),
    SET_LIST.json_url(api.create),
    endpoint("cases/<int:case_id>/set", "api_edit_set", api.edit),
]
