"""Mail goes at least once. Its Message-ID is fixed when it is queued, so that mail programs can drop a repeat."""

from email.utils import make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMessage

from kernelindex.accounts.models import User
from kernelindex.jobs.tasks import HANDLERS, queue_job


def queue_mail(to: str, subject: str, body: str, user: User | None = None) -> None:
    message_id = make_msgid(domain=parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])
    queue_job("mail", {"to": to, "subject": " ".join(subject.split()), "body": body, "message_id": message_id}, user)


def _send_mail(to: str, subject: str, body: str, message_id: str) -> None:
    EmailMessage(subject, body, to=[to], headers={"Message-ID": message_id, "Auto-Submitted": "auto-generated"}).send()


HANDLERS["mail"] = _send_mail
