import json
import re
from pathlib import Path

from tests.benchmark.__main__ import main
from tests.support.pages import routes
from tests.support.wheels import wheel

ONLY_WRITES = (
    "corrections retraction verify set "
    "claim decisions leases notes release reports reruns results revoke submissions suspension {attestation_id} "
    "attestations compare distrust kernel batch trust delete accept confirm confirmation"
)


def test_the_benchmark_states_every_page_against_the_floor(capsys, tmp_path):
    given = ["--against", str(Path(__file__).resolve().parents[2]), "--surveys", str(wheel(tmp_path))]
    main(["--runs", "300", "--samples", "5", "--load-seconds", "0.5", "--json", *given])
    report = json.loads(capsys.readouterr().out)
    floor, *others = report["figures"]
    timed = {re.sub("}, (curve|nothing chosen)", "}", figure["name"]): figure for figure in others}
    surveyed = {name for name, figure in timed.items() if figure["target"] == 150}
    assert {"/surveys/{table}, map", "/api/v1/models/{slug}", "/api/v1/surveys/{table}/timings"} < surveyed
    assert {timed[name]["status"] for name in surveyed} == {200}
    hot = {name: figure["target"] for name, figure in timed.items() if figure["target"] < 60}
    assert hot == {
        "A cached page": 2,
        "/runs/{reference}": 15,
        "/api/v1/runs/{reference}": 10,
        "/search": 15,
        "/api/v1/search": 15,
    }
    assert all(figure["timesFloor"] == figure["medianMs"] / floor["medianMs"] for figure in others)
    assert set(report["requestsPerSecond"]) == {floor["name"], *hot}
    assert min(report["import"][name] for name in ("seconds", "parsingSeconds", "otherSeconds")) > 0
    assert len(report["underLoad"]) == 8
    for load in report["underLoad"]:
        assert set(load["slowestMs"]) == {floor["name"], "A cached page"}
        assert set(load["statuses"]) <= {"200", "202", "429, retry", "503, retry", "dropped"}, load
        assert load["statuses"].keys() & {"200", "202", "503, retry"}, load

    ours = {template for _, template in routes() if not template.startswith(("/admin/", "/accounts/"))}
    unshown = {template for template in ours & timed.keys() if timed[template]["status"] >= 400}
    not_its_own = {"{token}", "envelope.json", "{role}", "comparison", "accept"}
    assert {path.rpartition("/")[2] for path in unshown} == not_its_own
    untimed = {path for path in ours - timed.keys() if not re.search(r"/export|^/healthz|^/data|\.zip", path)}
    assert {path.rpartition("/")[2] for path in untimed} == set(ONLY_WRITES.split())
