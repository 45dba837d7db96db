"""Creating, renaming, exporting and deleting accounts."""

import re
import secrets
import unicodedata
from typing import Any

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from pydantic.alias_generators import to_camel

from kernelindex import hooks
from kernelindex.accounts.keys import hash_secret
from kernelindex.accounts.models import Role, SetupLink, User, placeholder_name
from kernelindex.writes import exclusive_write
from runs.refusals import Conflict, Forbidden, InvalidFields, NotFound
from runs.text.cleaning import clean_line

MAX_NAME_LENGTH = 60
DELETED_MEMBER = "A former member"
_SOUNDS_OFFICIAL = re.compile(r"kernel\W*index|\b(admin|administrator|moderator|curator)s?\b", re.IGNORECASE)


def clean_name(name: str, role: str = Role.MEMBER, owner: User | None = None) -> str:
    """Return a normalised public name. Raise ValueError if it is taken, or could pass for an address or for staff."""
    name = clean_line(unicodedata.normalize("NFKC", name), MAX_NAME_LENGTH)
    name = " ".join("".join(char for char in name if unicodedata.category(char) != "Cf").split())
    if "@" in name:
        raise ValueError("This name is public, so it cannot be an e-mail address or hold an @.")
    if not any(char.isalnum() for char in name):
        raise ValueError("A name needs a letter or a digit.")
    if role == Role.MEMBER and _SOUNDS_OFFICIAL.search(name):
        raise ValueError("That name could be taken for the site's own staff.")
    others = User.objects.exclude(pk=owner.pk) if owner else User.objects.all()
    # Folded by the database, as the constraint is: Python and PostgreSQL disagree about letters such as İ.
    taken = others.filter(Exact(Lower("name"), Lower(Value(name))))
    if connection.vendor == "sqlite":  # it folds only ASCII, and its backup has to fit into PostgreSQL
        taken |= others.filter(name__iregex=f"^{re.escape(name)}$")
    if name.lower() == DELETED_MEMBER.lower() or taken.exists():
        raise ValueError("That name is taken.")
    return name


@transaction.atomic
def create_account(email: str, *, role: str = Role.MEMBER, name: str = "", password: str | None = None) -> User:
    """Create an account with its e-mail address already verified, since the operator vouches for it."""
    email = email.strip().lower()
    try:
        User._meta.get_field("email").clean(email, None)
        name = clean_name(name, role) if name else placeholder_name()
    except ValidationError:
        raise InvalidFields({"email": "This is not an e-mail address."}) from None
    except ValueError as error:
        raise InvalidFields({"name": str(error)}) from None
    if User.objects.filter(email=email).exists():
        raise InvalidFields({"email": "An account with this address exists."})
    user = User(email=email, name=name, role=role)
    user.set_password(password)
    user.save()
    EmailAddress.objects.create(user=user, email=email, primary=True, verified=True)
    return user


@transaction.atomic
def renew_setup_link() -> str | None:
    """Replace the token for creating the first admin, and return it. Return None once there is an admin."""
    SetupLink.objects.all().delete()
    if User.objects.filter(role=Role.ADMIN).exists():
        return None
    token = secrets.token_urlsafe(24)
    SetupLink.objects.create(token_hash=hash_secret(token))
    return token


def check_setup_link(token: str) -> None:
    has_admin = User.objects.filter(role=Role.ADMIN).exists()
    if has_admin or not SetupLink.objects.filter(token_hash=hash_secret(token)).exists():
        raise NotFound("This link has been used or replaced. Until an admin exists, each start prints a new one.")


def create_first_admin(token: str, email: str, name: str, password: str) -> User:
    with exclusive_write():  # of two requests with one link, the second finds it gone
        check_setup_link(token)
        SetupLink.objects.all().delete()
        return create_account(email, role=Role.ADMIN, name=name, password=password)


def reload_user(user: User) -> User:
    """Return a fresh copy of the account from the database, or raise Forbidden if it has been deleted.

    Call this under the write lock, since the account may have been suspended or deleted since it was loaded.
    """
    if stored := User.objects.filter(pk=user.pk).first():
        return stored
    raise Forbidden("This account has been deleted.")


def rename(user: User, name: str) -> None:
    with exclusive_write():
        try:
            user.name = clean_name(name, user.role, user)
        except ValueError as error:
            raise InvalidFields({"name": str(error)}) from None
        user.save(update_fields=["name"])


def export_account(user: User) -> dict[str, Any]:
    keys = user.api_keys.order_by("pk").values(
        "key_id", "name", "scopes", "project", "created_at", "last_used_on", "revoked_at"
    )
    data: dict[str, Any] = {
        "account": {
            "email": user.email,
            "name": user.name,
            "role": user.role,
            "joinedAt": user.joined_at,
            "lastSignInAt": user.last_login,
            "suspendedAt": user.suspended_at,
            "suspensionReason": user.suspension_reason or None,
        },
        "signInProviders": [
            {"provider": account.provider, "id": account.uid, "profile": account.extra_data}
            for account in SocialAccount.objects.filter(user=user)
        ],
        "apiKeys": [{to_camel(name): value for name, value in key.items()} for key in keys],
    }
    for app in hooks.account_data:
        data |= app.export(user)
    return data


def check_not_last_admin(user: User) -> None:
    """Raise Conflict if this user is the only admin."""
    admins = User.objects.filter(role=Role.ADMIN)
    if admins.filter(pk=user.pk).exists() and not admins.exclude(pk=user.pk).exists():
        raise Conflict("This is the only admin. Make someone else an admin first.", code="last_admin")


def delete_account(user: User, *, stay_credited: bool = False) -> None:
    with exclusive_write():
        check_not_last_admin(user)
        for app in hooks.account_data:
            app.erase(user, stay_credited)
        LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(User), object_id=str(user.pk)).delete()
        user.delete()
