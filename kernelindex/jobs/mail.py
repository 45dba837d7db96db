"""Sends mail as a job, at least once. The Message-ID is fixed on queueing, so that mail programs can drop a repeat."""

from email.utils import make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMessage

from kernelindex.accounts.models import User
from kernelindex.jobs.tasks import HANDLERS, queue_job


def queue_mail(to: str, subject: str, body: str, user: User | None = None, unsubscribe: str = "") -> None:
    """Queue a message. `unsubscribe` is a one-click URL that takes a POST, as in RFC 8058."""
    message_id = make_msgid(domain=parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])
    message = {"to": to, "subject": " ".join(subject.split()), "body": body, "message_id": message_id}
    queue_job("mail", message | ({"unsubscribe": unsubscribe} if unsubscribe else {}), user)


def _send_mail(to: str, subject: str, body: str, message_id: str, unsubscribe: str = "") -> None:
    headers = {"Message-ID": message_id, "Auto-Submitted": "auto-generated"}
    if unsubscribe:
        headers |= {"List-Unsubscribe": f"<{unsubscribe}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}
    EmailMessage(subject, body, to=[to], headers=headers).send()


HANDLERS["mail"] = _send_mail
