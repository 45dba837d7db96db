"""Decisions that meet: on one run, or on one member's uploads."""

from datetime import timedelta

import pytest
from django.utils import timezone

from attestations.models import Case, Submission
from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import run_job, sweep_jobs
from runs.site.models import Run
from tests.support import cast
from tests.support.pages import text_of


@pytest.mark.parametrize(("undone_first", "stays"), [("B", "By A."), ("A", "By B.")])
def test_undoing_one_dispute_leaves_the_other(run, member, moderator, undone_first, stays):
    cases = {"A": cast.report(member, run), "B": cast.report(member, run, reason="other")}
    cast.decide(moderator, cases["A"], "dispute", notice="By A.")
    cast.decide(moderator, cases["A"], "retract")
    cast.decide(moderator, cases["B"], "dispute", notice="By B.")
    assert cast.decide(moderator, cases["A"], "undo").state == "disputed"
    cast.decide(moderator, cases.pop(undone_first), "undo")
    assert Run.objects.get(pk=run.pk).dispute_reason == stays
    cast.decide(moderator, cases.popitem()[1], "undo")
    assert Run.objects.get(pk=run.pk).ineligible_reasons == []


def test_the_log_says_what_an_undo_undid(run, member, moderator, client):
    cast.decide(moderator, cast.decide(moderator, cast.report(member, run), "retract"), "undo", notice="A slip.")
    undo, retraction = client.get("/api/v1/moderation/log").json()["decisions"]
    assert (undo["undoes"], undo["undoesAt"]) == ("retract", retraction["at"])
    assert "Undone: run retracted" in text_of(client.get("/moderation/log"))


@pytest.mark.parametrize("extension", ["txt", "bib", "ris", "json"])
def test_a_citation_has_a_supersessions_notice(run, runner_up, member, moderator, client, extension):
    cast.decide(moderator, cast.report(member, run), "supersede", successor=runner_up.digest, notice="A cold clock.")
    assert "A cold clock. See " in client.get(f"/runs/{run.uuid}/cite.{extension}").text


@pytest.mark.parametrize(
    ("row", "is_superseded"),
    [
        ("mine,NVIDIA L40S,8,bf16,1.7", True),
        ("mine,NVIDIA L4,8,fp16,1.7", True),
        ("mine,NVIDIA L40S,8,fp16,1.7", True),
        ("mine,NVIDIA L4,16,bf16,1.7", False),
        ("another,NVIDIA L4,8,bf16,1.7", False),
    ],
)
def test_a_corrected_row_is_superseded_unless_it_measures_something_else(member, moderator, row, is_superseded):
    def table(first):
        return f"operation,implementation,gpu,n,dtype,time (ms)\nadd,{first}\nadd,theirs,NVIDIA L4,8,bf16,2.5\n"

    cast.approve_upload(moderator, sent := cast.upload(member, table("mine,NVIDIA L4,8,bf16,1.5")))
    cast.approve_upload(moderator, cast.correct(sent, table(row)))
    assert Run.objects.get(value=1.5e6).ineligible_reasons == ["SUPERSEDED" if is_superseded else "RETRACTED"]


def test_a_members_uploads_are_approved_in_a_row_and_published_in_that_order(member, moderator, time_machine):
    sent = [cast.upload(member, machine=f"box {number}") for number in range(3)][::-1]
    for upload in sent:
        assert cast.decide(moderator, upload.case, "approve").state == "approved"
    for job in Job.objects.filter(kind="publish_submission").order_by("-pk")[:2]:
        run_job(job.pk)  # workers that get the later ones first
    assert not Run.objects.exists()
    for _ in sent:
        time_machine.move_to(timezone.now() + timedelta(seconds=2))
        sweep_jobs()
    assert set(Submission.objects.values_list("stage", flat=True)) == {"published"}
    machines = Run.objects.order_by("pk").values_list("group__setup", flat=True)
    assert list(dict.fromkeys(machines)) == ["box 2", "box 1", "box 0"]


def test_one_whose_effect_the_first_changes_goes_back_to_the_queue(member, moderator):
    first, second = cast.upload(member), cast.upload(member, cast.TABLE.replace("1.5", "1.6"))
    for upload in (first, second):
        cast.decide(moderator, upload.case, "approve")
    sweep_jobs()
    assert [Case.objects.get(pk=upload.case_id).state for upload in (first, second)] == ["approved", "pending"]
