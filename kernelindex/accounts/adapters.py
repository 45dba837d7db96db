"""Overrides of allauth's default behaviour."""

import base64
from typing import Any
from urllib.parse import urlencode

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.account.utils import get_next_redirect_url
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from cryptography.fernet import Fernet
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from kernelindex.jobs.mail import queue_mail

_SILENCED = {"account/messages/logged_in.txt", "account/messages/logged_out.txt"}


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def send_mail(self, template_prefix: str, email: str, details: dict[str, Any]) -> None:
        """Queue the mail as a job, so that a sign-up does not fail when the mail server is down."""
        site = {"name": "KernelIndex", "domain": self.request.get_host()}
        details = {"request": self.request, "email": email, **details, "current_site": site}
        message = self.render_mail(template_prefix, email, details)
        queue_mail(email, message.subject, message.body, user=details.get("user"))

    def send_notification_mail(
        self, template_prefix: str, user: Any, context: dict[str, Any] | None = None, email: str | None = None
    ) -> None:
        """Add the user to the context, so that the mail's job is deleted with the account."""
        super().send_notification_mail(template_prefix, user, {"user": user, **(context or {})}, email)

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        """Return the confirmation link, with `next` set to the page that asked for the verification."""
        link: str = super().get_email_confirmation_url(request, emailconfirmation)
        page = get_next_redirect_url(request) or vars(request).get("page_after_login")
        return f"{link}?{urlencode({'next': page})}" if page else link

    def is_safe_url(self, url: str) -> bool:
        """Return whether `url` is on this site and has a slash.

        allauth's own check fails on `http://[`, and a bare word would be taken for the name of a view.
        """
        return "/" in url and url_has_allowed_host_and_scheme(url, {self.request.get_host()})

    def pre_login(self, request: HttpRequest, user: Any, **login: Any) -> Any:
        """Remember the page to return to. After a GitHub or ORCID sign-in, only this hook is given it."""
        vars(request)["page_after_login"] = login["redirect_url"]
        return super().pre_login(request, user, **login)

    def clean_email(self, email: str) -> str:
        """Delete other accounts' unconfirmed changes to this address, so that they cannot block its real owner."""
        pending = EmailAddress.objects.filter(email__iexact=email, verified=False, primary=False)
        pending.exclude(user=context.request.user.pk).delete()
        return email

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """Count failed sign-ins by e-mail address alone.

        allauth also keys on the Host header, so each different port number in it would allow five more guesses.
        """
        return str(credentials.get("email", "")).lower()

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        # The header shows who is signed in, and a message after signing out would need a new session.
        if message_template not in _SILENCED:
            super().add_message(request, level, message_template, *args, **kwargs)


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts TOTP secrets and recovery seeds, so that a copy of the database does not give them away."""

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return _cipher().decrypt(encrypted_text).decode()


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("kernelindex.two-factor", "key", algorithm="sha256").digest()))
