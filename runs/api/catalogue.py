"""The JSON twins of the catalogue's pages. Each calls the function that its page calls."""

from django.utils import timezone

from kernelindex.api.twins import twin
from runs.records import directory, profiles
from runs.records.comparisons import CompareQuery, Comparison, comparison, picked_runs
from runs.records.leaders import record_list
from runs.records.operations import operation_record
from runs.search.find import search
from runs.search.overview import overview


def _compare(query: CompareQuery) -> Comparison:
    return comparison(picked_runs(query), timezone.now().date())


urlpatterns = [
    twin("search", "search", search, "Comparison groups, by words and filters"),
    twin("overview", "getOverview", overview, "Counts, example queries, and recent records and attestations"),
    twin("operations", "listOperations", directory.operation_list, "Operations"),
    twin("operations/<slug:slug>", "getOperation", operation_record, "An operation on one GPU, pass and workload", 404),
    twin("implementations", "listImplementations", directory.implementation_list, "Implementations"),
    twin(
        "implementations/<slug:slug>", "getImplementation", profiles.implementation_profile, "One implementation", 404
    ),
    twin("hardware", "listHardware", directory.hardware_list, "GPUs"),
    twin("hardware/<slug:slug>", "getHardware", profiles.hardware_profile, "One GPU", 404),
    twin("sources", "listSources", directory.source_list, "Sources"),
    twin("sources/<slug:slug>", "getSource", profiles.source_profile, "One source, with its terms", 404, 451),
    twin("compare", "compareRuns", _compare, "Two to eight runs side by side", 404, 451),
    twin("records", "listRecords", record_list, "The leader of each group with more than one ranked run"),
]
