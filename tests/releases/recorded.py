"""What a release answered, and whether a site still does."""

import json
from pathlib import Path

import pytest

from runs.evidence.quantities import quantity

FIRST = Path(__file__).with_name("0.1.0")
RANKED_DOUBTED_RUNS = ("0.1.0", "0.2.0")

# Those releases ranked a disputed run, and kernels on a problem with an advisory. By operation, implementation and
# time, these are the ranks that their groups have now. All else of these runs is as it was recorded.
RANKS_NOW = {
    ("Add", "a", 10): None,
    ("Add", "b", 20): 1,
    ("Add", "c", 30): None,
    ("Add", "d", 40): None,
    ("Add", "alpha", 500): None,
    ("Add", "alpha", 600): 2,
    ("ReLU", "mine (sample 0)", 4.5e6): None,
    ("ReLU", "heron (sample 0)", 50e6): None,
    ("ReLU", "heron (sample 1)", 60e6): None,
    ("ReLU", "PyTorch eager", 100e6): 1,
}
# Their floors could not tell, where the limit now can. By operation and time: the least that its work takes.
LIMITS_NOW = {("rms_norm", ns): "10.0 µs" for ns in (500e3, 750e3)}
LIMITS_NOW |= {("ReLU", ns): "14.9 ms" for ns in (50e6, 60e6, 100e6)}


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def as_far_as(old, new):
    """`new`, without the fields, the cautions and the actions on a case that were added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        if "actions" in old:
            new = new | {"actions": [action for action in new["actions"] if action in old["actions"]]}
        if "cautions" in old:
            new = new | {"cautions": [caution for caution in new["cautions"] if caution in old["cautions"]]}
        return {name: as_far_as(old[name], new[name]) for name in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def answers_now(release):
    """What that release answered, with the places that doubted figures no longer have."""
    answers = recorded(release, "answers")
    if release.name not in RANKED_DOUBTED_RUNS:
        return answers
    for path, answer in answers.items():
        if "cohort" in answer and answer["primary"]:
            key = answer["operation"]["name"], answer["implementation"]["name"], answer["primary"]["value"]
            for check in answer["checks"][:2]:
                if check["result"] == "cannot_tell" and (limit := LIMITS_NOW.get(key[::2])):
                    least = f"Its least work takes {limit} at the GPU's peaks"
                    check |= {"result": "ok", "detail": f"{least}, so {quantity(key[2])} is possible."}
            if key in RANKS_NOW:
                kept = {name: answer["cohort"][name] for name in ("comparisonKey", "profile")}
                answer["cohort"] = kept | {"rank": RANKS_NOW[key]}
        elif path.startswith("/api/v1/sets/"):
            answer["problems"][0]["verdict"] = "in_doubt"
            for run in answer["runs"]:
                rank = RANKS_NOW[run["operation"], run["implementation"], run["value"]]
                run |= {"rank": rank, "verdict": "alone" if rank else None, "recordOn": None}
                run["ineligibleReasons"] = [] if rank else ["ADVISORY"]
        elif path.startswith("/api/v1/models/"):  # their sums mixed frameworks, and left out the layers' count
            for name in ("totalNs", "byRelease", "isEstimate", "whyNot"):
                del answer[name]
            for step in answer["steps"]:
                del step["share"]
            answer["serving"]["cache"] = "bf16" if answer["steps"] else "auto"
        elif path.startswith("/api/v1/projects/"):  # a change is now measured from a baseline of several revisions
            for run in (run for series in answer["series"] for run in series["runs"] if run["change"]):
                run |= {name: pytest.approx(run[name], rel=0.002) for name in ("change", "confidence")}
    return answers


def assert_whole(site, release):
    """It answers as that release did, and the upload that was waiting can be published."""
    expected = answers_now(release)
    answers, verified = site.ask(f"answer_then_publish({recorded(release, 'keys')!r})")
    for path, answer in expected.items():
        assert (found := as_far_as(answer, answers[path])) == answer, (path, found, answer)
    assert f"All {sum(path.startswith('/api/v1/runs/') for path in expected) + 2} runs" in verified
