from django.urls import path

from kernelindex.web.twins import Twin
from runs.site.projects import pages, views

# Its JSON is routed by `attestations.projects`, which adds the POST that asks for a project.
PROJECT_LIST = Twin(
    route="projects",
    name="projects",
    build=pages.project_list,
    template="projects/projects.html",
    operation_id="listProjects",
    summary="Projects, each with its newest revision",
)

urlpatterns = [
    PROJECT_LIST.page_url(),
    *Twin(
        route="projects/<set:slug>",
        name="project",
        build=pages.project_page,
        json_route="projects/<slug:slug>",
        template="projects/project.html",
        operation_id="getProject",
        summary="A project, with its series",
        errors=[404, 451],
    ).urls(),
    *Twin(
        route="projects/<slug:slug>/revisions",
        name="revisions",
        build=pages.revision_list,
        template="projects/revisions.html",
        operation_id="listRevisions",
        summary="A project's revisions, newest first",
        errors=[404, 451],
    ).urls(),
    *Twin(
        route="projects/<slug:slug>/compare",
        name="compare_revisions",
        build=pages.compare_revisions,
        template="projects/compare.html",
        operation_id="compareRevisions",
        summary="Two of a project's revisions",
        errors=[404, 451],
    ).urls(),
    *Twin(
        route="projects/<slug:slug>/series/<version:number>",
        name="series",
        build=pages.series_page,
        template="projects/series.html",
        operation_id="getSeries",
        summary="One of a project's series",
        errors=[404, 451],
    ).urls(),
    path("projects/<set:slug>/badge.svg", views.project_badge, name="project_badge"),
]
