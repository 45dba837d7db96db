from django.urls import path

from runs.site.news import views

urlpatterns = [
    path("records.atom", views.feed, name="records_feed"),
    path("operations/<slug:slug>/records.atom", views.feed, name="operation_feed"),
    path("runs/<run:reference>/news.atom", views.news, {"kind": "run"}, name="run_news"),
    path("projects/<slug:slug>/news.atom", views.news, {"kind": "project"}, name="project_news"),
    path("operations/<slug:slug>/news.atom", views.news, {"kind": "operation"}, name="operation_news"),
    path("models/<slug:slug>/news.atom", views.news, {"kind": "model"}, name="model_news"),
]
