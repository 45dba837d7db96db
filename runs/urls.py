from django.urls import path

from runs.records import addresses  # noqa: F401  (registers <run:…>)
from runs.views import compare, crawlers, directory, leaders, reruns, run, score, search

urlpatterns = [
    path("runs/<run:reference>", run.page, name="run"),
    path("search", search.results, name="search"),
    path("operations/<slug:slug>", directory.operation, name="operation"),
    path("runs/<run:reference>/cite.<slug:extension>", run.citation, name="run_citation"),
    path("runs/<run:reference>/manifest.json", run.manifest, name="run_manifest"),
    path("runs/<run:reference>/artifacts/<slug:role>", run.artifact, name="run_artifact"),
    path("runs/<run:reference>/envelope.json", run.envelope, name="run_envelope"),
    path("runs/<run:reference>/rerun", reruns.page, name="request_rerun"),
    path("", search.home, name="home"),
    path("methodology", search.methodology, name="methodology"),
    path("operations", directory.operations, name="operations"),
    path("operations/<slug:slug>/records.atom", leaders.feed, name="operation_feed"),
    path("implementations", directory.implementations, name="implementations"),
    path("implementations/<slug:slug>", directory.implementation, name="implementation"),
    path("gpus", directory.gpus, name="gpus"),
    path("gpus/<slug:slug>", directory.gpu, name="gpu"),
    path("sources", directory.sources, name="sources"),
    path("sources/<slug:slug>", directory.source, name="source"),
    path("records", leaders.page, name="records"),
    path("records.atom", leaders.feed, name="records_feed"),
    path("compare", compare.page, name="compare"),
    path("compare.md", compare.markdown, name="compare_markdown"),
    path("compare.csv", compare.table, name="compare_csv"),
    path("compare/cite.<slug:extension>", compare.citations, name="compare_citation"),
    path("score", score.page, name="score"),
    path("robots.txt", crawlers.robots, name="robots"),
    path("llms.txt", crawlers.llms, name="llms"),
    path("sitemap.xml", crawlers.sitemaps, name="sitemaps"),
    path("sitemap-<slug:section>.xml", crawlers.sitemap, name="sitemap"),
]
