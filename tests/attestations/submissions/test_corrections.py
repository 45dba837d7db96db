"""A member corrects or retracts what they submitted."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from attestations.models import Case, Submission
from attestations.submissions import publishing, rechecks, uploads
from kernelindex.accounts.members import delete_account, rename
from kernelindex.jobs.tasks import HANDLERS, sweep_jobs
from runs.refusals import Conflict
from runs.site.models import Run, Source
from runs.site.sources.editing import save_source
from tests.support import cast
from tests.support.cast import approve_upload, browser_of, correct, decide, post_json, program_of, retract, upload
from tests.support.catalogue import entry
from tests.support.pages import text_of
from tests.support.samples import bundle

TABLE = """operation,implementation,gpu,dtype,n,time (ms),date
softmax,mine,NVIDIA L4,fp16,8,1.5,2026-05-02
softmax,theirs,NVIDIA L4,fp16,8,2.5,2026-05-02
softmax,mine,NVIDIA L4,fp16,16,3.5,2026-05-02
"""
STRICT = json.dumps(bundle(entry(native=False)))


@pytest.fixture
def publish(moderator):
    def publish(submission):
        assert submission.faults == []
        approve_upload(moderator, submission)
        submission = Submission.objects.get(pk=submission.pk)
        assert submission.stage == "published"
        return submission

    return publish


@pytest.fixture
def published(member, publish):
    return publish(upload(member, TABLE, machine="box-1"))


def ranked():
    return sorted(run.value / 1e6 for run in Run.objects.public().exclude(rank=None))


def effects(submission):
    return sorted(submission.changes.exclude(effect="unchanged").values_list("effect", flat=True))


def withdraw(submission):
    source = Source.objects.get(slug=submission.source.slug)
    source.may_redistribute, source.withdrawal_reason = False, "Not theirs to license."
    save_source(source)


def run_jobs_for_hours():
    for hour in range(8):
        with time_machine.travel(timezone.now() + timedelta(hours=hour)):
            sweep_jobs()


@pytest.mark.parametrize(
    ("content", "fields", "replaced", "times"),
    [
        pytest.param(TABLE.replace("1.5", "1.25"), {}, 1, [1.25, 2.5, 3.5], id="a figure"),
        pytest.param(TABLE.replace("1.5,2026-05", "1.25,2026-04"), {}, 1, [1.25, 2.5, 3.5], id="an earlier date"),
        pytest.param(TABLE.replace("05-02", "04-02"), {}, 3, [1.5, 2.5, 3.5], id="only the date"),
        pytest.param(TABLE.replace("mine", "ours"), {}, 2, [1.5, 2.5, 3.5], id="a name"),
        pytest.param(TABLE.replace("L4", "L40S"), {}, 3, [1.5, 2.5, 3.5], id="the GPU"),
        pytest.param(TABLE.replace("fp16", "bf16"), {}, 3, [1.5, 2.5, 3.5], id="the dtype"),
        pytest.param(None, {"machine": "Box-1"}, 3, [1.5, 2.5, 3.5], id="the machine"),
        pytest.param(None, {"license": "MIT"}, 3, [1.5, 2.5, 3.5], id="the licence"),
    ],
)
def test_a_correction_supersedes_what_it_changes(published, publish, client, content, fields, replaced, times):
    correction = correct(published, content, reason="A slip.", **fields)
    assert (effects(correction), ranked()) == (["added"] * replaced + ["superseded"] * replaced, [1.5, 2.5, 3.5])
    publish(correction)
    assert ranked() == times
    for change in correction.changes.filter(effect="superseded"):
        old, new = (client.get(f"/api/v1/runs/{digest}").json() for digest in (change.digest, change.successor))
        assert (old["lifecycle"]["supersededById"], new["lifecycle"]["supersededById"]) == (new["run"]["id"], None)
        assert "Corrected by its author: A slip." in text_of(client.get(f"/runs/{change.digest}", follow=True))


def test_a_deleted_row_is_retracted_and_the_preview_lists_each_run(published, publish, member, moderator):
    content = TABLE.replace("softmax,theirs,NVIDIA L4,fp16,8,2.5", "gelu,other,NVIDIA L4,fp16,32,9.5").replace(
        "1.5", "1.25"
    )
    correction = correct(published, content)
    for page in (
        browser_of(member).get(correction.get_absolute_url()),
        browser_of(moderator).get(f"/moderation/cases/{correction.case_id}"),
    ):
        assert [
            words
            for words in ("1 retracted", "Retracted theirs", "Superseded mine", "Added other")
            if words not in text_of(page)
        ] == []
    address, program = f"/api/v1/submissions/{correction.uuid}/changes?limit=3", program_of(member)
    first = program.get(address).json()
    listed = first["changes"] + program.get(f"{address}&cursor={first['nextCursor']}").json()["changes"]
    assert [(row["effect"], row["result"][:4]) for row in listed] == [
        ("retracted", "2.50"),
        ("superseded", "1.50"),
        ("added", "1.25"),
        ("added", "9.50"),
    ]
    assert listed[1]["successor"]["digest"] == listed[2]["digest"]
    publish(correction)
    assert (ranked(), Run.objects.exclude(retracted_at=None).get().value) == ([1.25, 3.5, 9.5], 2.5e6)


def test_a_retraction_and_its_way_back(published, publish, member, client):
    program, address = program_of(member), f"/api/v1/submissions/{published.uuid}/retraction"
    assert "reason" in post_json(program, address, {"reason": " "}).text
    sent = post_json(program, address, {"reason": "The clock was wrong."})
    assert post_json(program, address, {"reason": "The clock was wrong."}).json()["id"] == sent.json()["id"]
    assert post_json(program, address, {"reason": "Another."}).status_code == 409
    sweep_jobs()
    assert ranked() == [1.5, 2.5, 3.5]
    retraction = publish(Submission.objects.get(uuid=sent.json()["id"]))
    assert ranked() == []
    assert "The clock was wrong." in client.get(f"{Run.objects.first().get_absolute_url()}/cite.txt").text
    assert effects(publish(correct(retraction))) == ["restored"] * 3
    assert (ranked(), Run.objects.count()) == ([1.5, 2.5, 3.5], 3)


def test_a_correction_of_a_correction_can_go_back_to_the_first_figure(published, publish):
    second = publish(correct(published, TABLE.replace("1.5", "1.25")))
    with pytest.raises(Conflict, match="has a correction already"):
        correct(published, TABLE.replace("1.5", "1.75"))
    assert effects(publish(correct(second, TABLE))) == ["restored", "superseded"]
    assert ranked() == [1.5, 2.5, 3.5]


def test_a_correction_leaves_a_moderators_retraction(published, publish, member, moderator):
    case = decide(moderator, cast.report(member, Run.objects.get(value=1.5e6)), "retract")
    retraction = publish(retract(published))
    back = publish(correct(retraction))
    assert ranked() == [2.5, 3.5]
    publish(retract(back))
    decide(moderator, case, "undo")
    assert ranked() == []


def test_a_correction_by_program_keeps_what_it_leaves_out(published, publish, member):
    files = {"files": SimpleUploadedFile("r.csv", TABLE.replace("1.5", "1.25").encode())}
    sent = program_of(member).post(f"/api/v1/submissions/{published.uuid}/corrections", files).json()
    assert (sent["corrects"], sent["license"]) == (str(published.uuid), "CC-BY-4.0")
    sweep_jobs()
    assert publish(Submission.objects.get(uuid=sent["id"])).report["superseded"] == 1
    assert program_of(member).get(f"/api/v1/submissions/{published.uuid}").json()["replacedBy"] == sent["id"]


def test_a_correction_that_changes_nothing_or_cannot_be_read_takes_nothing_back(published):
    assert "would change nothing" in correct(published).faults[0]
    assert correct(published, "no table").stage == correct(published, TABLE.replace(".5,", "x,")).stage == "failed"
    assert ranked() == [1.5, 2.5, 3.5]


def test_retracting_a_file_that_repeated_runs_leaves_them(published, publish, member):
    longer = publish(upload(member, TABLE + "softmax,mine,NVIDIA L4,fp16,32,7.5,2026-05-02\n", machine="box-1"))
    assert effects(publish(retract(longer))) == ["retracted"]
    assert ranked() == [1.5, 2.5, 3.5]


def test_nobody_retracts_anothers_run_by_sending_it_too(member, other, publish):
    publish(upload(other, STRICT, "b.json"))
    both = json.dumps(bundle(entry(native=False)) + bundle(entry(ns=900, native=False)))
    publish(retract(publish(upload(member, both, "b.json"))))
    assert [run.source.name for run in Run.objects.exclude(rank=None)] == ["Results from Bo"]


@pytest.mark.parametrize("checked_in_a_request", [2000, 0])
def test_a_stale_preview_is_shown_again_before_anything_is_published(
    member, moderator, monkeypatch, checked_in_a_request
):
    monkeypatch.setattr(rechecks, "MAX_ENTRIES_RECHECKED_INLINE", checked_in_a_request)
    both = json.dumps(bundle(entry(native=False)) + bundle(entry(ns=900, native=False)))
    waiting = upload(member, both, "b.json")
    approve_upload(moderator, upload(cast.person("Bo"), STRICT, "b.json"))
    address, browser = f"/moderation/cases/{waiting.case_id}", browser_of(moderator)
    assert "2 new runs" in text_of(browser.get(address))
    browser.post(address, {"action": "approve", "version": 1})
    sweep_jobs()
    page = text_of(browser.get(address))
    assert Run.objects.count() == 1
    assert "preview has changed" in page
    assert "1 new run in" in page
    approve_upload(moderator, waiting)
    assert Run.objects.count() == 2


def test_two_approved_out_of_order_leave_the_later_standing(member, publish):
    first, second, third = (upload(member, cast.TABLE.replace("1.5", ms)) for ms in ("1.1", "1.2", "1.3"))
    third = publish(third)
    assert "superseded at once" in text_of(browser_of(member).get(first.get_absolute_url()))
    second, first = publish(second), publish(first)
    assert ranked() == [1.3, 2.5]
    retraction = publish(retract(third))
    assert ranked() == [1.2, 2.5]
    publish(retract(second))
    assert ranked() == [1.1, 2.5]
    publish(correct(retraction))
    assert ranked() == [1.3, 2.5]


def test_changes_are_asked_for_and_arrive_in_the_same_case(member, moderator, publish):
    first = upload(member)
    decide(moderator, first.case, "request_changes", preset="other", message="Name the *real* GPU.")
    assert "Name the <em>real</em> GPU." in browser_of(member).get(first.get_absolute_url()).text
    uploads.submit(member, [], uploads.details_of(first) | {"machine": "rack"}, first)
    with pytest.raises(Conflict, match="just sent files"):
        decide(moderator, first.case, "approve")
    sweep_jobs()
    second = Case.objects.get().submission
    assert (second.case.state, second.options["machine"]) == ("pending", "rack")
    assert "has replaced this" in text_of(browser_of(member).get(first.get_absolute_url()))
    publish(second)
    assert ranked() == [1.5, 2.5]


def test_a_rejected_file_can_be_sent_again_and_a_waiting_one_says_so(member, moderator):
    decide(moderator, upload(member).case, "reject")
    assert (upload(member).case.state, Case.objects.count()) == ("pending", 2)
    form = {"files": SimpleUploadedFile("results.csv", cast.TABLE.encode()), "license": "CC-BY-4.0", "machine": "box"}
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        assert "sent exactly this before" in browser_of(member).post("/submit", form, follow=True).text
    assert Case.objects.count() == 2


def test_an_upload_whose_job_dies_says_so_and_can_be_read_again(member, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setitem(HANDLERS, "read_submission", lambda submission_id: 1 / 0)
        submission = upload(member)
        run_jobs_for_hours()
    browser, address = browser_of(member), submission.get_absolute_url()
    assert "could not finish reading" in text_of(browser.get(address))
    browser.post(address, uploads.details_of(submission))
    sweep_jobs()
    assert "2 new runs" in text_of(browser.get(address))


def test_a_correction_whose_job_dies_halfway_is_completed_by_another_approval(
    published, publish, moderator, monkeypatch
):
    correction = correct(published, TABLE.replace("mine", "ours"))
    with monkeypatch.context() as broken:
        broken.setattr(publishing, "take_back", lambda *arguments: 1 / 0)
        approve_upload(moderator, correction)
        run_jobs_for_hours()
    assert "Publishing it failed" in text_of(browser_of(moderator).get(f"/moderation/cases/{correction.case_id}"))
    with pytest.raises(Conflict, match="changed after you opened"):
        approve_upload(moderator, correction)
    publish(correction)
    assert ranked() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(("content", "file"), [(TABLE, "r.csv"), (STRICT, "b.json")])
def test_after_a_licence_complaint_the_same_runs_have_a_way_back(member, moderator, publish, client, content, file):
    first, before = publish(upload(member, content, file)), ranked()
    waiting = upload(member, cast.TABLE, machine="another")
    withdraw(first)
    with pytest.raises(Conflict, match="has withdrawn the source"):
        approve_upload(moderator, waiting)
    again = upload(member, content, file, license="MIT")
    assert "Not theirs to license." in text_of(browser_of(moderator).get(f"/moderation/cases/{again.case_id}"))
    publish(again)
    assert ranked() == before
    runs = client.get("/api/v1/runs").json()["runs"]
    assert {client.get(f"/api/v1/runs/{run['id']}").json()["provenance"]["source"]["license"] for run in runs} == {
        "MIT"
    }


def test_a_source_that_is_withdrawn_after_the_approval_gets_nothing(published, member, moderator):
    case = decide(moderator, upload(member).case, "approve")
    withdraw(published)
    sweep_jobs()
    assert (Case.objects.get(pk=case.pk).state, Run.objects.count()) == ("pending", 3)


def test_after_a_rename_the_source_and_the_citations_agree(published, publish, member, client):
    def names():
        paths = [
            f"/sources/{published.source.slug}",
            *(f"{run.get_absolute_url()}{end}" for run in Run.objects.all() for end in ("", "/cite.bib")),
        ]
        return {tuple(name for name in ("Ada", "Grace") if name in client.get(path).text) for path in paths}

    rename(member, "Grace")
    assert names() == {("Ada",)}  # no moderator has seen the new name
    publish(correct(published))
    assert names() == {("Grace",)}


@pytest.mark.parametrize("stay_credited", [True, False])
@pytest.mark.parametrize("is_published", [True, False])
def test_a_member_who_leaves_chooses_the_credit_and_leaves_no_file_name(
    member, moderator, client, stay_credited, is_published
):
    decide(moderator, upload(member, file="lovelace-home.csv").case, "approve")
    if is_published:
        sweep_jobs()
    delete_account(member, stay_credited=stay_credited)
    sweep_jobs()
    run = Run.objects.first()
    paths = [
        run.get_absolute_url(),
        f"/api/v1/runs/{run.uuid}",
        run.source.get_absolute_url(),
        f"{run.get_absolute_url()}/cite.bib",
    ]
    pages = [client.get(path).text for path in paths]
    assert ({"Ada" in page for page in pages}, {"lovelace" in page for page in pages}) == ({stay_credited}, {False})
    assert "lovelace" not in str(list(Submission.objects.values()))


LONGER = TABLE + "softmax,mine,NVIDIA L4,fp16,32,7.5,2026-05-02\n"


@pytest.mark.parametrize("action", ["retract", "dispute"])
@pytest.mark.parametrize("is_withdrawn", [True, False])
def test_another_licence_does_not_shed_a_moderators_finding(
    published, publish, other, moderator, client, action, is_withdrawn
):
    decide(moderator, cast.report(other, Run.objects.get(value=1.5e6)), action, notice="It stops the clock.")
    if is_withdrawn:
        withdraw(published)
    again = upload(published.author, TABLE, license="MIT") if is_withdrawn else correct(published, license="MIT")
    assert "said of it: It stops the clock." in text_of(browser_of(moderator).get(f"/moderation/cases/{again.case_id}"))
    publish(again)
    held = Case.objects.open().get()
    assert ranked() == [2.5, 3.5]
    assert "It stops the clock." in client.get(held.run.get_absolute_url()).text
    in_bulk = {"cases": f"{held.pk}:{held.version}", "preset": "dismiss:no_fault", "action": "dismiss"}
    assert "decided on its own page" in browser_of(moderator).post("/moderation", in_bulk, follow=True).text
    decide(moderator, held, "dismiss")
    assert ranked() == [1.5, 2.5, 3.5]


def test_correcting_one_row_leaves_the_runs_that_the_file_repeated(published, publish, member):
    later = LONGER.replace("05-02", "06-02")
    correction = correct(publish(upload(member, later, machine="box-1")), later.replace("7.5", "7.25"))
    assert effects(correction) == ["added", "superseded"]
    publish(retract(publish(correction)))
    assert ranked() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(("renamed", "times"), [(True, [1.5, 2.5, 3.5, 7.25]), (False, [7.25])])
def test_a_correction_does_not_revive_what_another_took_back(published, publish, member, renamed, times):
    longer = publish(upload(member, LONGER, machine="box-1"))
    publish(correct(published, TABLE.replace("mine", "ours")) if renamed else retract(published))
    assert effects(publish(correct(longer, LONGER.replace("7.5", "7.25")))) == ["added", "superseded"]
    assert ranked() == times


def test_a_rejected_upload_that_was_replaced_cannot_be_approved_on_appeal(member, moderator, publish):
    decide(moderator, (mistake := upload(member, TABLE)).case, "reject")
    publish(correct(mistake, TABLE.replace("1.5", "1.25")))
    decide(member, mistake.case, "appeal")
    for _ in ("its preview has changed", "it has been seen"):
        with pytest.raises(Conflict, match=r"changed after you opened|other files in its place"):
            approve_upload(moderator, mistake)
    assert ranked() == [1.25, 2.5, 3.5]


def test_a_revision_that_failed_goes_on_as_a_correction_once_the_first_is_published(member, publish):
    failed = correct(first := upload(member, TABLE), "no table")
    publish(first)
    assert publish(correct(failed, TABLE.replace("1.5", "1.25"))).corrects == first


def test_undoing_a_supersession_leaves_the_authors_own(published, publish, other, moderator):
    old, larger = (Run.objects.get(value=ms * 1e6) for ms in (1.5, 3.5))
    case = decide(moderator, cast.report(other, old), "supersede", successor=larger.digest)
    publish(correct(published, TABLE.replace("1.5", "1.25")))
    decide(moderator, case, "undo")
    old.refresh_from_db()
    assert (old.replaced_by.value, old.retracted_at) == (1.25e6, None)


def test_a_request_for_changes_outlasts_a_new_preview_and_a_retraction_can_be_reworded(member, moderator, publish):
    first = upload(member, TABLE)
    decide(moderator, first.case, "request_changes", preset="other", message="Name the GPU.")
    retraction = retract(publish(upload(member, TABLE.replace("1.5", "1.4"))))
    assert "Name the GPU." in browser_of(member).get(first.get_absolute_url()).text
    reworded = correct(retraction, reason="Better words.")
    assert (reworded.is_retraction, reworded.case, reworded.reason) == (True, retraction.case, "Better words.")
