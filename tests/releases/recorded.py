"""What a release answered, and whether a site still does."""

import json
from pathlib import Path

FIRST = Path(__file__).with_name("0.1.0")


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def as_far_as(old, new):
    """`new`, without the fields and the actions on a case that were added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        if "actions" in old:
            new = new | {"actions": [action for action in new["actions"] if action in old["actions"]]}
        return {name: as_far_as(old[name], new[name]) for name in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def assert_whole(site, release):
    """It answers as that release did, and the upload that was waiting can be published."""
    expected = recorded(release, "answers")
    assert as_far_as(expected, site.ask(f"answers({recorded(release, 'keys')!r})")) == expected
    site.ask("approve_waiting_uploads()")
    assert f"All {sum(path.startswith('/api/v1/runs/') for path in expected) + 2} runs" in site.command("verify")
