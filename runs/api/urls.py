from rest_framework.parsers import FormParser, JSONParser, MultiPartParser

from kernelindex.api.endpoints import endpoint, twin
from runs.api import exports, reruns, runs, score, sets
from runs.catalog.data_files import ROUTES
from runs.overview import overview
from runs.projects import pages as projects
from runs.records import directory, profiles
from runs.records.leaders import record_list
from runs.records.operations import operation_record
from runs.scoring.leaderboard import entry_pair, leaderboard
from runs.search.find import search
from runs.search.related import model_page
from runs.surveys.model_pages import model_list
from runs.surveys.pages import survey_list, survey_page, timing_list
from runs.surveys.points import point_page

urlpatterns = [
    endpoint("runs", "api_runs", runs.list_runs),
    endpoint("runs/<run:reference>", "api_run", runs.get_run),
    endpoint("runs/<run:reference>/problem", "api_problem", reruns.problem),
    endpoint("runs/<run:reference>/reruns", "api_reruns", reruns.ask),
    endpoint("runner/leases", "api_leases", reruns.lease),
    endpoint("runner/results", "api_results", reruns.result),
    endpoint("exports", "api_exports", exports.list_files, is_cached=False),  # a build changes no revision
    *map(exports.export_route, ROUTES),
    endpoint("exports/surveys/<slug:table>/<slug:system>.parquet", "api_survey_file", exports.survey_file),
    endpoint(
        "score", "api_score", score.baselines, score.score, parser_classes=[MultiPartParser, FormParser, JSONParser]
    ),
    twin("search", "search", search, "Comparison groups, by words and filters"),
    twin("overview", "getOverview", overview, "Counts, example queries, and recent records and attestations"),
    twin("operations", "listOperations", directory.operation_list, "Operations"),
    twin("operations/<slug:slug>", "getOperation", operation_record, "An operation on one GPU, pass and workload", 404),
    twin("implementations", "listImplementations", directory.implementation_list, "Implementations"),
    twin("implementations/<slug:slug>", "getImplementation", profiles.implementation_profile, "One of them", 404),
    twin("hardware", "listHardware", directory.hardware_list, "GPUs"),
    twin("hardware/<slug:slug>", "getHardware", profiles.hardware_profile, "One GPU", 404),
    twin("sources", "listSources", directory.source_list, "Sources"),
    twin("sources/<slug:slug>", "getSource", profiles.source_profile, "One source, with its terms", 404, 451),
    twin("compare", "compareRuns", runs.compare, "Two to eight runs side by side", 404, 451),
    twin("records", "listRecords", record_list, "The leader of each group with more than one ranked run"),
    endpoint("sets/<slug:slug>", "api_get_set", sets.get_set),
    twin("projects/<slug:slug>", "getProject", projects.project_page, "A project, with its series", 404, 451),
    twin(
        "projects/<slug:slug>/revisions",
        "listRevisions",
        projects.revision_list,
        "Its revisions, newest first",
        404,
        451,
    ),
    twin(
        "projects/<slug:slug>/compare", "compareRevisions", projects.compare_revisions, "Two of its revisions", 404, 451
    ),
    twin(
        "projects/<slug:slug>/series/<version:number>", "getSeries", projects.series_page, "One of its series", 404, 451
    ),
    twin("leaderboard", "getLeaderboard", leaderboard, "KernelBench scores, by GPU, level and precision"),
    twin("leaderboard/compare", "compareEntries", entry_pair, "Two entries, problem by problem", 404),
    twin("surveys", "listSurveys", survey_list, "Surveys, with what was measured"),
    twin("surveys/<slug:table>", "getSurvey", survey_page, "A point, with a curve, a map or a head-to-head", 404, 451),
    twin("surveys/<slug:table>/timings", "listTimings", timing_list, "The timings of the points that fit", 404, 451),
    twin(
        "surveys/<slug:table>/<slug:snapshot>/<slug:system>/<str:workload>",
        "getPoint",
        point_page,
        "One point",
        404,
        451,
    ),
    twin("models", "listModels", model_list, "Models"),
    twin("models/<slug:slug>", "getModel", model_page, "One layer's kernels, with their timings", 404, 451),
]
