from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.decorators import reauthentication_required
from allauth.account.internal.flows.email_verification import send_verification_email_to_address
from allauth.account.utils import get_next_redirect_url
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from kernelindex.accounts import keys, members
from kernelindex.accounts.forms import DeleteAccountForm, FirstAdminForm, KeyForm, RenameForm
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import Permission, page_needs, refusal_of
from kernelindex.web.forms import form_for, form_page, submit
from runs.refusals import NotFound

own_account = page_needs(Permission.OWN_ACCOUNT)
# Someone who only signs in through ORCID may have nothing to confirm with, and must still be able to leave.
asks_password_again = reauthentication_required(
    enabled=lambda request: bool(get_adapter().get_reauthentication_methods(request.user))
)


@form_page
def setup(request: HttpRequest, token: str) -> HttpResponse:
    members.check_setup_link(token)
    form = FirstAdminForm(request.POST or None)

    def create(fields: dict[str, Any]) -> HttpResponse:
        auth.login(request, members.create_first_admin(token, **fields))
        messages.success(request, "You are this site's admin.")
        return redirect("home")

    return submit(form, create) or render(request, "accounts/setup.html", {"form": form}, status=form.status)


@require_safe
@own_account
def account(request: HttpRequest, user: User) -> HttpResponse:
    context = {
        "keys": user.api_keys.filter(revoked_at=None).order_by("pk"),
        "obstacle": refusal_of(user, Permission.CONTRIBUTE),
        "has_two_factor": is_mfa_enabled(user),
        "has_providers": bool(settings.SOCIALACCOUNT_PROVIDERS),
    }
    return render(request, "accounts/account.html", context)


@require_POST
@own_account
def send_link_again(request: HttpRequest, user: User) -> HttpResponse:
    address = user.emailaddress_set.filter(verified=False).last()  # type: ignore[attr-defined]
    if address and not send_verification_email_to_address(request, address):
        messages.info(
            request, f"A link went to {address.email} a moment ago. You can ask for another in three minutes."
        )
    return redirect(get_next_redirect_url(request) or "account")


@form_page
@own_account
def change_name(request: HttpRequest, user: User) -> HttpResponse:
    form = form_for(request, RenameForm, initial={"name": user.name})

    def save(fields: dict[str, Any]) -> HttpResponse:
        members.rename(user, fields["name"])
        return redirect("account")

    return submit(form, save) or render(request, "accounts/name.html", {"form": form}, status=form.status)


@form_page
@own_account
@asks_password_again  # type: ignore[untyped-decorator]
def new_key(request: HttpRequest, user: User) -> HttpResponse:
    form = form_for(request, KeyForm, user=user)

    def create(fields: dict[str, Any]) -> HttpResponse:
        return render(request, "accounts/key.html", {"key": keys.create_key(user, fields["label"], fields["scopes"])})

    return submit(form, create) or render(request, "accounts/key.html", {"form": form}, status=form.status)


@require_POST
@own_account
def revoke_key(request: HttpRequest, user: User, key_id: str) -> HttpResponse:
    if not (keys.revoke_key(user, key_id) or user.api_keys.filter(key_id=key_id).exists()):
        raise NotFound("You have no such key.")
    messages.success(request, f"The key {key_id} no longer works.")
    return redirect("account")


@require_safe
@own_account
def download_data(request: HttpRequest, user: User) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="kernelindex-account.json"'}
    return JsonResponse(members.export_account(user), json_dumps_params={"indent": 2}, headers=headers)


@form_page
@own_account
@asks_password_again  # type: ignore[untyped-decorator]
def delete_account(request: HttpRequest, user: User) -> HttpResponse:
    form = DeleteAccountForm(request.POST or None)

    def delete(fields: dict[str, Any]) -> HttpResponse:
        members.delete_account(user, stay_credited=fields["stay_credited"])
        auth.logout(request)
        return render(request, "accounts/deleted.html")

    return submit(form, delete) or render(request, "accounts/delete.html", {"form": form}, status=form.status)
