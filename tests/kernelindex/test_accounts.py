import re
import time
from datetime import timedelta

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, hotp_value
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from kernelindex.accounts import members
from kernelindex.accounts.keys import create_key
from kernelindex.accounts.members import create_account
from kernelindex.accounts.models import ApiKey, User
from runs.refusals import Conflict, Forbidden, InvalidFields
from tests.support.cast import PASSWORD, browser_of, deliver, person, post_json, program_of
from tests.support.pages import markup_of, text_of

pytestmark = pytest.mark.django_db

NOTE = {"type": "reproduced", "body": "Same here."}


def sign_up(client, **changes):
    return client.post(
        "/accounts/signup/", {"email": "new@example.org", "name": "Newcomer", "password1": PASSWORD} | changes
    )


def sign_in(client, user, password=PASSWORD, **more):
    return client.post("/accounts/login/", {"login": user.email, "password": password, **more})


def link_in(text):
    return re.search(r"http://[^/]+(/\S+)", text)[1]


def test_signing_up_from_a_run_returns_to_its_form_and_nothing_blocks_a_local_trial(run, client):
    form = f"/runs/{run.uuid}/attest"
    assert client.get(form).url == f"/accounts/login/?next={form}"
    assert sign_up(client, next=form).url == form
    assert client.post(form, NOTE).url == run.get_absolute_url()
    assert (User.objects.get().name, User.objects.get().role) == ("Newcomer", "member")


def test_signing_in_never_leads_to_another_site(member, client):
    assert sign_in(client, member, next="https://elsewhere.example/").url == "/"


def test_with_a_mail_server_an_address_is_verified_before_its_owner_contributes(run, client, settings, mailoutbox):
    settings.CONTRIBUTORS_VERIFY_EMAIL, settings.ACCOUNT_EMAIL_VERIFICATION = True, "optional"
    sign_up(client)
    refused = client.post(f"/runs/{run.uuid}/attest", NOTE)
    assert refused.status_code == 403
    assert "Verify your e-mail" in refused.text
    assert "Same here." in refused.text
    by_key = post_json(program_of(User.objects.get()), f"/api/v1/runs/{run.uuid}/attestations", NOTE)
    assert by_key.json()["code"] == "email_not_verified"
    [mail] = deliver(mailoutbox)
    client.post(link_in(mail.body))
    assert client.post(f"/runs/{run.uuid}/attest", NOTE).status_code == 302


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("new@example.org", "e-mail address"),
        ("a＠b.org", "e-mail address"),
        ("ADA", "taken"),
        ("A\u200bda", "taken"),
        ("KernelIndex moderator", "staff"),
        ("\u200b", "letter"),
        ("a\u202eb", "U+202E"),
    ],
)
def test_a_public_name_is_never_an_address_nor_someone_elses(member, client, name, error):
    assert error in text_of(sign_up(client, name=name))
    assert User.objects.count() == 1


def test_a_password_is_reset_by_mail(member, client, mailoutbox):
    client.post("/accounts/password/reset/", {"email": member.email})
    [mail] = deliver(mailoutbox)
    client.post(client.get(link_in(mail.body)).url, {"password1": "another horse 7", "password2": "another horse 7"})
    assert sign_in(Client(), member, "another horse 7").status_code == 302


def test_wrong_passwords_are_limited(member, client):
    for port in range(5):
        client.post(
            "/accounts/login/", {"login": member.email, "password": "wrong"}, headers={"Host": f"localhost:{port}"}
        )
    assert "Too many failed login attempts" in text_of(sign_in(client, member))


def test_two_factor_guards_the_admin_and_its_secret_is_encrypted(admin, client):
    def code(secret, steps=0):
        return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + steps))

    sign_in(client, admin)
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = client.get("/accounts/2fa/totp/activate/").context["form"].secret
    client.post("/accounts/2fa/totp/activate/", {"code": code(secret)})
    assert secret not in str(Authenticator.objects.get(type="totp").data)

    later = Client()
    assert later.post("/admin/login/", {"username": admin.email, "password": PASSWORD}).url.startswith(
        "/accounts/login/"
    )
    assert sign_in(later, admin).url == "/accounts/2fa/authenticate/"
    assert later.get("/admin/").status_code == 302
    later.post("/accounts/2fa/authenticate/", {"code": code(secret)})
    assert later.get("/admin/").status_code == 200


def test_the_setup_link_makes_one_admin_and_each_start_replaces_it(client):
    replaced, token = members.renew_setup_link(), members.renew_setup_link()
    fields = {"email": "me@example.org", "name": "Me", "password": PASSWORD}
    assert client.post(f"/setup/{replaced}", fields).status_code == 404
    assert "too common" in text_of(client.post(f"/setup/{token}", fields | {"password": "password"}))
    client.post(f"/setup/{token}", fields)
    assert client.get("/admin/").status_code == 200
    assert Client().post(f"/setup/{token}", fields | {"email": "you@example.org", "name": "You"}).status_code == 404
    assert members.renew_setup_link() is None


def test_adduser_prints_a_password_link_and_then_the_key(client, capsys):
    call_command("adduser", "Mod@Example.org", "--role", "moderator", "--api-key")
    printed = capsys.readouterr().out
    me = client.get("/api/v1/me", headers={"Authorization": f"Bearer {printed.splitlines()[-1]}"}).json()
    assert (me["scopes"], me["usedToday"], me["quotaPerDay"]) == (["read", "contribute", "moderate"], 0, 10)
    assert not User.objects.get(email="mod@example.org").has_usable_password()
    assert client.get(link_in(printed)).url.endswith("-set-password/")
    with pytest.raises(CommandError, match="exists"):
        call_command("adduser", "mod@example.org")


def test_a_key_is_shown_once_stored_hashed_and_revocable(member):
    assert browser_of(member).get("/account/keys/new").url.startswith("/accounts/reauthenticate/")
    browser = browser_of(member, confirmed=True)
    key = re.search(
        r'id="key">(\w+)', browser.post("/account/keys/new", {"label": "CI", "scopes": ["contribute"]}).text
    )[1]
    program = Client(headers={"Authorization": f"Bearer {key}"})
    assert program.get("/api/v1/me").json()["scopes"] == ["read", "contribute"]
    assert browser.post("/account/keys/new", {"label": "CI"}).status_code == 409  # a reloaded form
    secret = key.rpartition("_")[2]
    assert secret not in browser.get("/account").text + browser.get("/account/data.json").text + str(
        ApiKey.objects.values().get()
    )
    browser.post(f"/account/keys/{ApiKey.objects.get().key_id}/revoke")
    assert program.get("/api/v1/me").status_code == 401


def test_a_key_is_limited_by_its_scopes_and_by_its_owners_role(run, member, moderator):
    assert (
        post_json(program_of(member, []), f"/api/v1/runs/{run.uuid}/attestations", NOTE).json()["code"]
        == "missing_scope"
    )
    with pytest.raises(Forbidden):
        create_key(member, "too much", ["moderate"])
    case = post_json(program_of(member), f"/api/v1/runs/{run.uuid}/attestations", NOTE).json()["case"]
    narrow, demoted = program_of(moderator, ["contribute"]), program_of(moderator)
    decision = (f"/api/v1/cases/{case['id']}/decisions", {"action": "approve", "version": 1})
    assert (post_json(narrow, *decision).status_code, narrow.get("/api/v1/cases").json()["cases"]) == (403, [])
    User.objects.filter(pk=moderator.pk).update(role="member")
    assert (post_json(demoted, *decision).status_code, demoted.get("/api/v1/cases").json()["cases"]) == (403, [])


def test_the_api_does_not_accept_a_session(run, member):
    assert post_json(browser_of(member), f"/api/v1/runs/{run.uuid}/attestations", NOTE).status_code == 401


def test_an_admin_gives_roles_and_the_last_one_cannot_leave(admin, member):
    browser = browser_of(admin)
    browser.post(f"/admin/kernelindex/user/{member.pk}/change/", {"name": "Ada", "role": "moderator"})
    assert User.objects.get(pk=member.pk).role == "moderator"
    assert "only admin" in text_of(
        browser.post(f"/admin/kernelindex/user/{admin.pk}/change/", {"name": "Root", "role": "member"})
    )
    with pytest.raises(Conflict, match="only admin"):
        members.delete_account(admin)


def test_names_that_the_database_folds_together_are_never_a_server_error(client):
    person("Ipek")
    assert sign_up(client, name="İpek").status_code in (200, 302)


def test_a_suspended_member_cannot_be_made_an_admin(admin, member):
    User.objects.filter(pk=member.pk).update(suspended_at=timezone.now())
    refused = browser_of(admin).post(f"/admin/kernelindex/user/{member.pk}/change/", {"name": "Ada", "role": "admin"})
    assert "Reinstate" in text_of(refused)


@pytest.mark.parametrize("path", ["/admin/runs/source/?kind__exact=%00", "/admin/runs/source/%00/change/"])
def test_a_nul_in_an_address_is_refused(admin, path):
    assert browser_of(admin).get(path).status_code == 400


def test_what_postgresql_would_refuse_is_refused_on_either_database(db):
    create_account("one@example.org", name="Émile")
    with pytest.raises(InvalidFields, match="taken"):
        create_account("two@example.org", name="émile")
    with pytest.raises(InvalidFields, match="not an e-mail address"):
        create_account(f"{'a' * 250}@example.org")


def test_a_session_ends_when_it_expires(member):
    browser = browser_of(member)
    assert browser.get("/account").status_code == 200
    Session.objects.update(expire_date=timezone.now())
    assert browser.get("/account").status_code == 302


@pytest.mark.parametrize("chosen", ["a" * 32, "a" * 31 + "\0", "short"])
def test_a_session_key_that_the_visitor_chose_is_never_adopted(member, client, chosen):
    client.cookies["sessionid"] = chosen
    assert client.get("/account").status_code == 302
    client.cookies["sessionid"] = chosen
    client.post("/accounts/login/", {"login": member.email, "password": PASSWORD})
    assert client.cookies["sessionid"].value != chosen
    assert client.get("/account").status_code == 200


def test_a_password_reset_revokes_the_keys_and_says_so(member, client, mailoutbox):
    program = program_of(member)
    client.post("/accounts/password/reset/", {"email": member.email})
    form = client.get(link_in(deliver(mailoutbox)[0].body)).url
    done = client.post(form, {"password1": "another horse 7", "password2": "another horse 7"}, follow=True)
    assert "revoked your 1 API key" in done.text
    assert "keys are revoked" in deliver(mailoutbox)[1].subject
    assert program.get("/api/v1/me").status_code == 401


@pytest.fixture
def verifying(settings):
    settings.CONTRIBUTORS_VERIFY_EMAIL, settings.ACCOUNT_EMAIL_VERIFICATION = True, "optional"
    settings.MFA_ALLOW_UNVERIFIED_EMAIL = False


def asking_for_a_new_address(member):
    browser = browser_of(member, confirmed=True)
    TOTP.activate(member, "A" * 32)
    browser.post("/accounts/email/", {"action_add": "", "email": "new@example.org"})
    return browser


def test_the_address_can_be_changed_with_two_factor_on(verifying, member, mailoutbox):
    browser = asking_for_a_new_address(member)
    assert User.objects.get().email == "ada@example.org"
    browser.post(link_in(deliver(mailoutbox)[0].body))
    assert (User.objects.get().email, Authenticator.objects.count()) == ("new@example.org", 1)


def test_an_address_that_is_asked_for_does_not_keep_its_owner_out(verifying, member, client):
    asking_for_a_new_address(member)
    assert sign_up(client).status_code == 302
    assert User.objects.get(email="new@example.org").name == "Newcomer"


def test_the_verification_link_returns_to_the_run(verifying, run, client, mailoutbox):
    sign_up(client, next=(form := f"/runs/{run.uuid}/attest"))
    assert client.post(link_in(deliver(mailoutbox)[0].body)).url == form


@pytest.mark.parametrize("page", ["/runs/{}/attest", "/runs/{}/report", "/submit", "/account"])
def test_the_link_can_be_sent_again_from_every_page_that_asks_for_it(verifying, run, client, mailoutbox, page):
    sign_up(client)
    page = page.format(run.uuid)
    again = re.search(r'action="([^"]*)">(?:(?!<form).)*Send the link again', markup_of(client.get(page)))[1]
    assert "a moment ago" in client.post(again, {"next": page}, follow=True).text
    with time_machine.travel(timezone.now() + timedelta(minutes=4)):
        assert client.post(again, {"next": page}).url == page
        assert client.post(link_in(deliver(mailoutbox)[1].body)).url == page
    assert "Send the link again" not in client.get(page).text


@pytest.mark.parametrize("page", ["abc", "http://[", "//example.org/"])
@pytest.mark.parametrize("address", ["/account/verify", "/accounts/login/"])
def test_a_next_page_that_is_not_ours_is_ignored(member, address, page):
    assert browser_of(member).post(address, {"next": page}).url in ("/account", "/")
