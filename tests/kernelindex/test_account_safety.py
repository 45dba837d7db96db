"""An account stays its owner's, and its owner can get back in."""

import re
import time

import pytest
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, hotp_value
from django.core.management import CommandError, call_command
from django.test import Client

from attestations.models import Decision
from tests.support.cast import PASSWORD, browser_of, deliver
from tests.support.pages import text_of

SECRET = "JBSWY3DPEHPK3PXP"
NEW_ADDRESS = {"email": "thief@example.org", "action_add": ""}


def told(mailoutbox):
    return [(mail.to[0], mail.subject.removeprefix("[KernelIndex] ")) for mail in deliver(mailoutbox)]


def test_a_session_alone_cannot_change_the_address(member):
    answer = browser_of(member).post("/accounts/email/", NEW_ADDRESS)
    assert answer.url.startswith("/accounts/reauthenticate/")
    assert list(EmailAddress.objects.values_list("email", flat=True)) == [member.email]


def test_the_old_address_is_told_of_the_new_one(member, mailoutbox):
    (browser := browser_of(member, confirmed=True)).post("/accounts/email/", NEW_ADDRESS)
    browser.post(re.search(r"http://[^/]+(/\S+)", deliver(mailoutbox)[0].body)[1])
    assert told(mailoutbox)[1:] == [("ada@example.org", "Email Changed")]
    assert "thief@example.org" in mailoutbox[1].body


def test_an_unconfirmed_new_address_resets_no_password_and_stays_pending(member, client, mailoutbox):
    browser_of(member, confirmed=True).post("/accounts/email/", NEW_ADDRESS)
    for address in (NEW_ADDRESS["email"], member.email.upper()):
        client.post("/accounts/password/reset/", {"email": address})
    assert [mail.to[0].lower() for mail in deliver(mailoutbox) if "/reset/key/" in mail.body] == [member.email]
    assert EmailAddress.objects.filter(email=NEW_ADDRESS["email"]).exists()


def test_the_owner_is_told_of_a_new_password(member, mailoutbox):
    passwords = {"oldpassword": PASSWORD, "password1": "another horse 10", "password2": "another horse 10"}
    browser_of(member).post("/accounts/password/change/", passwords)
    assert told(mailoutbox) == [("ada@example.org", "Password Changed")]


def test_the_owner_is_told_when_a_second_factor_comes_and_goes(member, mailoutbox, django_capture_on_commit_callbacks):
    browser = browser_of(member, confirmed=True)
    browser.get("/accounts/2fa/totp/activate/")
    code = format_hotp_value(hotp_value(browser.session["mfa.totp.secret"], int(time.time()) // 30))
    with django_capture_on_commit_callbacks(execute=True):
        browser.post("/accounts/2fa/totp/activate/", {"code": code})
    browser.post("/accounts/2fa/totp/deactivate/")
    subjects = [subject for _, subject in told(mailoutbox)]
    assert subjects == ["Authenticator App Activated", "Authenticator App Deactivated"]


def signs_in_by_password(user):
    (client := Client()).post("/accounts/login/", {"login": user.email, "password": PASSWORD})
    return client.get("/account").status_code == 200


def test_an_admin_lets_a_locked_out_member_back_in_and_that_is_logged(member, admin, client, mailoutbox):
    TOTP.activate(member, SECRET)
    assert not signs_in_by_password(member)
    address = f"/moderation/members/{member.pk}/two-factor"
    assert address in browser_of(admin).get(f"/moderation/members/{member.pk}").text
    assert browser_of(admin).post(address, {"message": "We met."}).url.startswith("/accounts/reauthenticate/")
    assert browser_of(admin, confirmed=True).post(address, {"message": ""}).status_code == 400
    assert Authenticator.objects.exists()

    browser_of(admin, confirmed=True).post(address, {"message": "We met."})
    assert signs_in_by_password(member)
    assert told(mailoutbox) == [("ada@example.org", "Two-factor sign-in is turned off")]
    assert Decision.objects.values_list("actor", "member", "message").get() == (admin.pk, member.pk, "We met.")
    log = text_of(client.get("/moderation/log"))
    assert "Two-factor sign-in turned off" in log
    assert "We met" not in log


def test_the_operator_can_do_it_for_the_only_admin(admin, mailoutbox):
    TOTP.activate(admin, SECRET)
    call_command("reset_two_factor", "Root@example.org")
    assert signs_in_by_password(admin)
    assert Decision.objects.get().by_system
    assert len(told(mailoutbox)) == 1
    for address, message in (("root@example.org", "does not use two-factor"), ("nobody@example.org", "No account")):
        with pytest.raises(CommandError, match=message):
            call_command("reset_two_factor", address)


def test_the_page_that_asks_for_a_code_names_the_way_back(member, client):
    TOTP.activate(member, SECRET)
    page = client.post("/accounts/login/", {"login": member.email, "password": PASSWORD}, follow=True)
    assert "an admin can turn two-factor off" in text_of(page)
