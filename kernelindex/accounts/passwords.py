"""Who may reset a password, and what setting one does to API keys."""

from allauth.account import forms
from allauth.core import context
from django.contrib import messages
from django.db import transaction
from django.template.defaultfilters import pluralize

from kernelindex.accounts.keys import revoke_keys
from kernelindex.accounts.models import User
from kernelindex.jobs.mail import queue_mail


class ResetPasswordForm(forms.ResetPasswordForm):  # type: ignore[misc]
    def clean_email(self) -> str:
        """Find the account by its current address only.

        allauth would also mail an unconfirmed new address, which after a typo belongs to a stranger.
        """
        address: str = self.cleaned_data["email"].lower()
        self.users = list(User.objects.filter(email=address))
        return address


class ResetPasswordKeyForm(forms.ResetPasswordKeyForm):  # type: ignore[misc]
    @transaction.atomic
    def save(self) -> None:
        """Set the password and revoke the user's API keys, since whoever knew the old one could have made a key.

        Keys are kept when this sets a first password, as the link from `adduser` does.
        """
        is_first = not (self.user.has_usable_password() or self.user.last_login)
        super().save()
        if is_first:
            return
        if count := revoke_keys(self.user):
            notice = f"Resetting your password revoked your {count} API key{pluralize(count)}."
            notice += " Make new ones on your account page."
            messages.warning(context.request, notice)
            queue_mail(self.user.email, "[KernelIndex] Your API keys are revoked", notice + "\n", self.user)


class ChangePasswordForm(forms.ChangePasswordForm):  # type: ignore[misc]
    def save(self) -> None:
        super().save()
        if self.user.api_keys.filter(revoked_at=None).exists():
            messages.warning(context.request, "Your API keys still work. Revoke any that someone else may have.")
