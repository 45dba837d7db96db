"""What is never published stays private, and does not stay for ever."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from attestations.models import Decision, Submission
from attestations.submissions import expiry, uploads
from kernelindex.jobs.tasks import sweep_jobs
from runs.refusals import LimitReached, Refusal
from tests.support import cast
from tests.support.pages import text_of
from tests.support.run_folders import proposed, upload_run


@pytest.fixture(autouse=True)
def _after_commit_is_at_once(monkeypatch):
    monkeypatch.setattr("attestations.submissions.credit.transaction.on_commit", lambda call: call())


@pytest.fixture
def pass_days(time_machine):
    def wait(days):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        sweep_jobs()

    return wait


@pytest.mark.parametrize(
    "steps",
    [["reject"], ["withdraw"], ["reject", "appeal"], ["request_changes"]],
    ids=" ".join,
)
def test_an_upload_that_is_turned_down_or_taken_back_leaves_the_review_link(member, moderator, client, steps):
    upload = upload_run(member, {19: 50.0})
    proposal = proposed(member, uploads=[upload.uuid])
    pages = [proposal.review_path, f"{proposal.review_path}/code"]
    assert "for problem 19" in text_of(client.get(pages[1]))
    for step in steps:
        cast.decide(member if step in ("withdraw", "appeal") else moderator, upload.case, step, preset="personal_data")
    assert [client.get(path).status_code for path in pages] == [404, 404]
    assert "does not work while" in text_of(cast.browser_of(member).get(proposal.case.get_absolute_url()))


def test_a_set_whose_upload_is_withdrawn_is_promised_to_nobody(member, moderator):
    kept, gone = upload_run(member, {19: 50.0}), upload_run(member, {21: 60.0}, machine="another")
    proposal, author = proposed(member, uploads=[kept.uuid, gone.uuid]), cast.browser_of(member)
    assert "its link for reviewers stops" in text_of(author.get(gone.case.get_absolute_url()))
    cast.decide(member, gone.case, "withdraw")
    review = text_of(cast.browser_of(moderator).get(f"/moderation/cases/{kept.case_id}"))
    assert "Its result set will not be published with it." in review
    assert "with its set" not in review
    own = author.get(proposal.case.get_absolute_url())
    assert f"Its upload, case {gone.case_id}, is withdrawn." in text_of(own)
    assert proposal.review_path not in own.text


def test_the_link_works_again_once_a_rejection_is_undone(member, moderator, client):
    upload = upload_run(member, {19: 50.0})
    link = proposed(member, uploads=[upload.uuid]).review_path
    for step, status in (("reject", 404), ("undo", 200), ("request_changes", 200)):
        cast.decide(moderator, upload.case, step, preset="not_enough_detail")
        assert client.get(link).status_code == status


def test_a_failed_upload_is_deleted_after_a_week(member, pass_days):
    failed = cast.upload(member, "unreadable")
    name = failed.uploads.get().file.name
    pass_days(6)
    assert default_storage.exists(name)
    pass_days(2)
    assert not default_storage.exists(name)
    assert "Its files were deleted on" in text_of(cast.browser_of(member).get(failed.get_absolute_url()))
    for read_again in (cast.correct, lambda one: uploads.correct(member, one, uploads.details_of(one))):
        with pytest.raises(Refusal, match="have been deleted"):
            read_again(failed)


def test_one_that_is_read_again_in_time_keeps_its_files(member, moderator, pass_days):
    failed = cast.upload(member, "n,time (ms)\n8,1.5\n")
    uploads.correct(member, failed, uploads.details_of(failed) | {"gpu": "NVIDIA L4", "operation": "add", "name": "a"})
    sweep_jobs()
    pass_days(8)
    filed = Submission.objects.get()
    assert default_storage.exists(filed.uploads.get().file.name)
    cast.approve_upload(moderator, filed)
    assert Submission.objects.get().stage == "published"


def test_a_replaced_or_withdrawn_upload_goes_too_but_not_a_file_that_another_shares(member, pass_days):
    first = cast.upload(member)
    name, spool = first.uploads.get().file.name, first.spool.name
    second = cast.correct(first, machine="another")
    pass_days(8)
    assert (default_storage.exists(name), default_storage.exists(spool)) == (True, False)
    cast.decide(member, second.case, "withdraw")
    pass_days(8)
    assert not default_storage.exists(name)


def test_a_moderator_finds_a_failed_upload_and_deletes_it_on_the_record(member, moderator):
    failed, browser = cast.upload(member, "unreadable"), cast.browser_of(moderator)
    assert failed.get_absolute_url() in browser.get("/moderation/uploads").text
    file = f"{failed.get_absolute_url()}/files/{failed.uploads.get().pk}"
    assert file in browser.get(failed.get_absolute_url()).text
    assert browser.get(file).getvalue() == b"unreadable"
    for _ in range(2):
        browser.post(f"{failed.get_absolute_url()}/delete")
    assert Decision.objects.values_list("action", "member").get() == ("delete_upload", member.pk)
    assert "There are none." in browser.get("/moderation/uploads").text


def test_a_waiting_uploads_files_cannot_be_deleted(member):
    waiting = cast.upload(member)
    assert cast.browser_of(member).post(f"{waiting.get_absolute_url()}/delete").status_code == 409


def test_an_account_keeps_only_so_much_that_is_not_published(member, other, monkeypatch):
    monkeypatch.setattr(expiry, "UNPUBLISHED_BYTES", 2500)
    first, _ = (cast.upload(member, letter * 1000) for letter in "ab")
    with pytest.raises(LimitReached, match="not published"):
        cast.upload(member, "c" * 1000)
    assert cast.upload(other, "c" * 1000).stage == "failed"
    expiry.delete_files(member, first)
    assert cast.upload(member, "c" * 1000).stage == "failed"
