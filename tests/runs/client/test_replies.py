"""The client reads the classes that the site builds, also from a site of another release."""

import json
from enum import Enum
from typing import Annotated, Literal, get_args, get_origin, get_type_hints

import pytest
from pydantic import ValidationError

from attestations.models.submissions import Stage
from attestations.vocabulary import State
from runs.client import Site
from runs.replies.base import ApiModel, Open
from runs.replies.comparisons import Comparison
from runs.replies.run import ListedRun, RunRecord
from runs.replies.scores import Score
from runs.replies.search import SearchResult
from runs.replies.submissions import CaseState, SubmissionRecord, SubmissionStage
from tests.releases.recorded import FIRST, recorded

SITE = Site("http://127.0.0.1:1")  # never asked


def test_a_reply_read_by_the_client_is_what_the_site_sent(sweep, surveys, run, runner_up, client):
    for kind, path in (
        (RunRecord, f"runs/{run.uuid}"),
        (SearchResult, "search?q=rmsnorm"),
        (SearchResult, "search?q=heron 8b"),
        (Comparison, f"compare?run={run.uuid}&run={runner_up.uuid}"),
    ):
        sent = client.get(f"/api/v1/{path}").json()
        assert json.loads(SITE.read(kind, sent).model_dump_json()) == sent


def test_a_later_sites_new_fields_and_values_do_not_stop_the_client(run, client):
    sent = client.get(f"/api/v1/runs/{run.uuid}").json() | {"newer": 1, "evidence": "audited"}
    sent["cautions"] = [{"kind": "newer", "text": "Mind this."}]
    read = SITE.read(RunRecord, sent)
    assert read.evidence == "audited"
    assert str(read.cautions[0]) == "Newer: Mind this."
    with pytest.raises(ValidationError):  # the site itself is held to its values
        RunRecord.model_validate(sent)


def test_the_last_releases_replies_are_read():
    answers = recorded(FIRST.with_name("0.2.0"), "answers")
    for start, kind in {"/api/v1/runs/": RunRecord, "/api/v1/submissions/": SubmissionRecord}.items():
        read = [
            SITE.read(kind, sent) for path, sent in answers.items() if path.startswith(start) and "code" not in sent
        ]
        assert len(read) > 3


def closed_choices(annotation, seen):
    """Yield each enum or literal of text in a type that is not marked `Open`."""
    if get_origin(annotation) is Annotated and get_args(Open)[1] in annotation.__metadata__:
        return
    if get_origin(annotation) is Literal:
        if isinstance(get_args(annotation)[0], str):
            yield annotation
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield annotation
    elif isinstance(annotation, type) and issubclass(annotation, ApiModel) and annotation not in seen:
        seen.add(annotation)
        hints = get_type_hints(annotation, include_extras=True)
        for name in annotation.model_fields:
            yield from closed_choices(hints[name], seen)
    else:
        for inner in get_args(annotation):
            yield from closed_choices(inner, seen)


def test_every_choice_that_the_client_reads_is_open():
    assert list(closed_choices(list[Stage] | None, set())) == [Stage]
    replies = tuple[RunRecord, ListedRun, SearchResult, Comparison, Score, SubmissionRecord]
    assert list(closed_choices(replies, set())) == []


def test_a_submissions_values_are_the_sites():
    assert list(get_args(SubmissionStage)) == Stage.values
    assert list(get_args(CaseState)) == State.values
