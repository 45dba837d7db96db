from kernelindex.api.endpoints import api_method, endpoint
from kernelindex.web.twins import Twin
from runs.site.surveys import pages, views
from runs.site.surveys.points import point_page

list_timings = api_method("GET", "listTimings", "The timings of the points that fit", 404, 451)(pages.timing_list)

urlpatterns = [
    *Twin(
        route="surveys",
        name="surveys",
        build=pages.survey_list,
        template="surveys/surveys.html",
        operation_id="listSurveys",
        summary="Surveys, with what was measured",
    ).urls(),
    *Twin(
        route="surveys/<slug:table>",
        name="survey",
        build=pages.survey_page,
        template="surveys/survey.html",
        operation_id="getSurvey",
        summary="A point, with a curve, a map or a head-to-head",
        errors=[404, 451],
    ).urls(),
    *Twin(
        route="surveys/<slug:table>/<slug:snapshot>/<slug:system>/<str:workload>",
        name="point",
        build=point_page,
        view=views.point,
        operation_id="getPoint",
        summary="One point",
        errors=[404, 451],
    ).urls(),
    endpoint("surveys/<slug:table>/timings", "api_timings", list_timings),
]
