from datetime import timedelta

import pytest
import time_machine
from django.contrib.sessions.models import Session
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils import timezone

from kernelindex.jobs import tasks
from kernelindex.jobs.mail import queue_mail
from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import sweep_jobs
from tests.support.cast import browser_of, deliver

pytestmark = pytest.mark.django_db


@pytest.fixture
def clock():
    with time_machine.travel(timezone.now()) as traveller:
        yield traveller


def test_a_job_goes_with_the_transaction_that_caused_it():
    with transaction.atomic():
        queue_mail("a@example.org", "Hello", "Text")
        transaction.set_rollback(True)
    assert not Job.objects.exists()


def test_a_job_sent_twice_runs_once_and_keeps_no_text(mailoutbox):
    queue_mail("a@example.org", "Hello\r\nBcc: b@example.org", "Text")
    for _ in range(2):
        tasks.run_job(Job.objects.get().pk)
    [mail] = mailoutbox
    assert (mail.message()["Subject"], mail.recipients()) == ("Hello Bcc: b@example.org", ["a@example.org"])
    assert Job.objects.values_list("state", "arguments").get() == ("done", {})


def test_mail_is_retried_with_one_message_id_until_it_fails_and_an_admin_retries_it(
    monkeypatch, clock, mailoutbox, admin
):
    attempts = []

    def refuse(message):
        attempts.append(message.message()["Message-ID"])
        raise ConnectionRefusedError("down")

    queue_mail("a@example.org", "Hello", "A secret link")
    with monkeypatch.context() as patch:
        patch.setattr(EmailMessage, "send", refuse)
        tasks.sweep_jobs()
        tasks.sweep_jobs()
        assert len(attempts) == 1
        for _ in range(20):
            clock.shift(timedelta(days=1))
            tasks.sweep_jobs()
    job, browser = Job.objects.get(), browser_of(admin)
    assert (len(attempts), job.state) == (tasks.MAX_ATTEMPTS, "failed")
    shown = browser.get(f"/admin/kernelindex/job/{job.pk}/change/").text
    assert "ConnectionRefusedError: down" in shown
    assert "A secret link" not in shown
    browser.post("/admin/kernelindex/job/", {"action": "retry", "_selected_action": job.pk})
    assert {mail.message()["Message-ID"] for mail in deliver(mailoutbox)} == set(attempts)


def test_a_dead_workers_job_is_taken_up_when_its_lease_ends(monkeypatch, clock, mailoutbox):
    def die(message):
        raise SystemExit

    queue_mail("a@example.org", "Hello", "Text")
    with monkeypatch.context() as patch:
        patch.setattr(EmailMessage, "send", die)
        with pytest.raises(SystemExit):
            tasks.sweep_jobs()
    assert deliver(mailoutbox) == []
    clock.shift(tasks.LEASE + timedelta(seconds=1))
    assert len(deliver(mailoutbox)) == 1


def test_the_sweep_forgets_old_failed_jobs_and_expired_sessions(member, client, time_machine):
    client.force_login(member)
    Job.objects.create(kind="mail", state="failed", arguments={"to": member.email})
    for days, left in ((13, 1), (18, 0)):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        sweep_jobs()
        assert (Job.objects.count(), Session.objects.count()) == (left, left)
