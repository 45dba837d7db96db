from django.urls import path

from runs.overview import overview
from runs.projects import pages as projects
from runs.records import addresses, directory, profiles  # noqa: F401  (addresses registers the converters)
from runs.records.leaders import record_list
from runs.records.operations import operation_record
from runs.scoring.leaderboard import entry_pair, leaderboard
from runs.scoring.set_pages import set_list
from runs.search.related import model_page
from runs.surveys.model_pages import model_list
from runs.surveys.pages import survey_list, survey_page
from runs.views import about, badges, compare, crawlers, data, feeds, reruns, run, score, search, sets, surveys
from runs.views.pages import twinned

urlpatterns = [
    path("runs/<run:reference>", run.page, name="run"),
    path("search", search.results, name="search"),
    twinned("operations/<slug:slug>", "operation", operation_record, "api_get_operation"),
    path("runs/<run:reference>/cite.<slug:extension>", run.citation, name="run_citation"),
    path("runs/<run:reference>/manifest.json", run.manifest, name="run_manifest"),
    path("runs/<run:reference>/artifacts/<slug:role>", run.artifact, name="run_artifact"),
    path("runs/<run:reference>/envelope.json", run.envelope, name="run_envelope"),
    path("runs/<run:reference>/rerun", reruns.page, name="request_rerun"),
    twinned("", "home", overview, "api_get_overview"),
    path("about", about.page, name="about"),
    path("methodology", about.methodology, name="methodology"),
    twinned("operations", "operations", directory.operation_list, "api_list_operations"),
    path("operations/<slug:slug>/records.atom", feeds.feed, name="operation_feed"),
    twinned("implementations", "implementations", directory.implementation_list, "api_list_implementations"),
    twinned(
        "implementations/<slug:slug>",
        "implementation",
        profiles.implementation_profile,
        "api_get_implementation",
        limit=25,
    ),
    twinned("gpus", "gpus", directory.hardware_list, "api_list_hardware"),
    twinned("gpus/<slug:slug>", "gpu", profiles.hardware_profile, "api_get_hardware"),
    twinned("sources", "sources", directory.source_list, "api_list_sources"),
    twinned("sources/<slug:slug>", "source", profiles.source_profile, "api_get_source"),
    twinned("records", "records", record_list, "api_list_records"),
    path("records.atom", feeds.feed, name="records_feed"),
    path("compare", compare.page, name="compare"),
    path("compare.md", compare.markdown, name="compare_markdown"),
    path("compare.csv", compare.table, name="compare_csv"),
    path("compare/cite.<slug:extension>", compare.citations, name="compare_citation"),
    twinned("surveys", "surveys", survey_list, "api_list_surveys", "surveys/surveys"),
    twinned("surveys/<slug:table>", "survey", survey_page, "api_get_survey", "surveys/survey"),
    path("surveys/<slug:table>/<slug:snapshot>/<slug:system>/<str:workload>", surveys.point, name="point"),
    twinned("models", "models", model_list, "api_list_models", "surveys/models"),
    path("models/paste", surveys.pasted_model, name="pasted_model"),
    twinned("models/<slug:slug>", "model", model_page, "api_get_model", "surveys/model"),
    twinned("sets", "sets", set_list, "api_sets", "sets/sets"),
    path("sets/<set:slug>", sets.newest, name="set"),
    path("sets/<set:slug>/cite.<slug:extension>", sets.citation, name="set_citation"),
    path("sets/<set:slug>/<version:number>", sets.page, name="set_version"),
    path("sets/<set:slug>/<version:number>/cite.<slug:extension>", sets.citation, name="set_version_citation"),
    path("sets/<set:slug>/<version:number>/manifest.json", sets.manifest, name="set_manifest"),
    path("sets/<set:slug>/<version:number>/archive.zip", sets.archive, name="set_archive"),
    twinned("leaderboard", "leaderboard", leaderboard, "api_get_leaderboard", "sets/leaderboard"),
    twinned("leaderboard/compare", "entry_pair", entry_pair, "api_compare_entries", "sets/pair"),
    twinned("projects", "projects", projects.project_list, "api_projects", "projects/projects"),
    twinned("projects/<set:slug>", "project", projects.project_page, "api_get_project", "projects/project"),
    twinned(
        "projects/<set:slug>/revisions", "revisions", projects.revision_list, "api_list_revisions", "projects/revisions"
    ),
    twinned(
        "projects/<set:slug>/compare",
        "compare_revisions",
        projects.compare_revisions,
        "api_compare_revisions",
        "projects/compare",
    ),
    twinned(
        "projects/<set:slug>/series/<version:number>",
        "series",
        projects.series_page,
        "api_get_series",
        "projects/series",
    ),
    path("projects/<set:slug>/badge.svg", badges.of_project, name="project_badge"),
    path("runs/<run:reference>/badge.svg", badges.of_run, name="run_badge"),
    path("runs/<run:reference>/news.atom", feeds.news, {"kind": "run"}, name="run_news"),
    *(
        path(f"{kind}s/<slug:slug>/news.atom", feeds.news, {"kind": kind}, name=f"{kind}_news")
        for kind in ("project", "operation", "model")
    ),
    path("data", data.page, name="data"),
    path("score", score.page, name="score"),
    path("robots.txt", crawlers.robots, name="robots"),
    path("llms.txt", crawlers.llms, name="llms"),
    path("sitemap.xml", crawlers.sitemaps, name="sitemaps"),
    path("sitemap-<slug:section>.xml", crawlers.sitemap, name="sitemap"),
]
