"""What a write retires, whom it asks, and what it keeps out of the lock."""

import pytest
from django.core.files.storage import FileSystemStorage
from django.db import connection

from attestations.drafts import NoteDraft
from attestations.moderation import claims
from attestations.moderation.signals import case_decided
from kernelindex.accounts.members import delete_account, rename
from kernelindex.writes import current_generation
from runs.importers.kernelbench.starter import starter_entries
from runs.refusals import Forbidden
from runs.site.catalog.advisories import save_advisory
from runs.site.catalog.publish import publish
from runs.site.models import Advisory, Artifact
from runs.site.sources.editing import save_licence, save_source
from runs.site.sources.jobs import queue_startup_syncs
from tests.support import cast
from tests.support.reruns import Operator, curated_run


def test_a_private_write_retires_no_public_page(run, member, other, moderator):
    rejected = cast.decide(moderator, cast.attest(member, run, body="First."), "reject")
    approved = cast.decide(moderator, cast.attest(member, run), "approve")
    before = current_generation()
    report = cast.report(member, run)
    cast.report(other, run)
    claims.claim_case(moderator, report.pk)
    claims.add_note(moderator, report.pk, NoteDraft(text="Looking."))
    claims.release_case(moderator, report.pk)
    cast.decide(member, report, "withdraw")
    cast.decide(member, rejected, "appeal")
    cast.decide(member, cast.edit(member, approved, body="Changed."), "discard_edit")
    cast.upload(other)
    rename(other, "Bea")
    delete_account(other)
    publish(starter_entries())
    queue_startup_syncs(["kernelbench"])
    assert current_generation() == before
    cast.decide(member, approved, "withdraw")
    assert current_generation() > before


@pytest.mark.django_db(transaction=True)
def test_no_file_is_written_and_no_message_sent_under_the_lock(monkeypatch, tmp_path):
    seen = []

    def watched(name, act):
        return lambda *given, **more: seen.append((name, connection.in_atomic_block)) or act(*given, **more)

    for name in ("_save", "delete"):
        monkeypatch.setattr(FileSystemStorage, name, watched(name, getattr(FileSystemStorage, name)))
    monkeypatch.setattr("kernelindex.jobs.tasks._send", watched("send", lambda job_id, kind: None))
    member, admin = cast.person("Ada"), cast.person("Root", "admin")
    original = curated_run(tmp_path)
    cast.post_json(cast.program_of(admin), f"/api/v1/runs/{original.uuid}/reruns", {})
    Operator("A lab").rerun(ns=4_321_000)
    cast.approve_upload(admin, cast.upload(member))
    delete_account(member)
    assert Artifact.objects.count() > 1
    assert set(seen) == {("_save", False), ("delete", False), ("send", False)}


def test_only_a_curator_saves_a_source_a_licence_or_an_advisory(run, moderator, curator):
    advisory = Advisory(definition_digest=run.group.workload.definition.digest, text="Zeros pass.", evidence="Seen.")
    for save, row in ((save_source, run.source), (save_licence, run.source.licence), (save_advisory, advisory)):
        with pytest.raises(Forbidden):
            save(row, moderator)
        save(row, curator)
    assert advisory.pk


def test_others_hear_of_a_moderators_decision_and_not_of_a_contributors_step(run, member, moderator):
    heard = []

    def listen(sender, case, decision, **more):
        heard.append((sender.kind, case.state, decision.action))

    case_decided.connect(listen)
    cast.decide(member, cast.decide(moderator, cast.report(member, run), "dismiss"), "appeal")
    case_decided.disconnect(listen)
    assert heard == [("report", "dismissed", "dismiss")]
