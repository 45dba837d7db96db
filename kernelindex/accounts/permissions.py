"""Who may do what. Pages, the API, the admin and the functions behind them all ask here."""

from collections.abc import Callable
from enum import Enum
from functools import wraps
from typing import Any

from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponseBase

from kernelindex.accounts.models import Role, Scope, User
from kernelindex.web.typed import sign_in_and_return
from runs.refusals import Forbidden

View = Callable[..., HttpResponseBase]


class Permission(Enum):
    OWN_ACCOUNT = "see and manage their own account"
    CONTRIBUTE = "contribute"
    MODERATE = "moderate"
    CURATE = "edit sources and licences"
    DECIDE_OWN_CASE = "decide their own case"
    ADMINISTER = "manage accounts and jobs"


_EVERYONE = {Permission.OWN_ACCOUNT, Permission.CONTRIBUTE}
GRANTS: dict[str, set[Permission]] = {
    Role.MEMBER: _EVERYONE,
    Role.MODERATOR: _EVERYONE | {Permission.MODERATE},
    Role.CURATOR: _EVERYONE | {Permission.CURATE},
    Role.ADMIN: set(Permission),
}


def roles_with(permission: Permission) -> list[str]:
    return [role for role, permissions in GRANTS.items() if permission in permissions]


def scopes_for(user: User) -> list[Scope]:
    """Return the scopes that this member's keys can have. A key never adds to what its owner may do."""
    return [scope for scope in Scope if scope != Scope.MODERATE or may(user, Permission.MODERATE)]


def refusal_of(user: User | AnonymousUser, permission: Permission) -> Forbidden | None:
    """Return the Forbidden that says why the user lacks a permission, or None if they have it."""
    if not isinstance(user, User):
        return Forbidden("Sign in first.")
    if permission not in GRANTS[user.role]:
        return Forbidden(f"A {user.role} may not {permission.value}.")
    if user.suspended_at and permission is not Permission.OWN_ACCOUNT:
        return Forbidden(f"Your account is suspended: {user.suspension_reason}", code="suspended")
    if permission is Permission.CONTRIBUTE and needs_verification(user):
        return Forbidden("Verify your e-mail address first: follow the link we sent.", code="email_not_verified")
    return None


def needs_verification(user: User) -> bool:
    return settings.CONTRIBUTORS_VERIFY_EMAIL and not EmailAddress.objects.filter(user=user, verified=True).exists()


def may(user: User | AnonymousUser, permission: Permission) -> bool:
    return refusal_of(user, permission) is None


def require(user: User | AnonymousUser, permission: Permission) -> None:
    if refusal := refusal_of(user, permission):
        raise refusal


def may_suspend(actor: User, member: User) -> bool:
    """Return whether `actor` may suspend `member`.

    Moderators suspend members. Only an admin suspends a moderator or a curator, and nobody suspends an admin.
    """
    needed = Permission.MODERATE if member.role == Role.MEMBER else Permission.ADMINISTER
    return member.role != Role.ADMIN and may(actor, needed)


def page_needs(permission: Permission) -> Callable[[View], View]:
    """Return a view decorator that requires a permission, and sends a visitor to sign in first.

    The view gets the member as its second argument.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return sign_in_and_return(request)
            require(request.user, permission)
            return view(request, request.user, *args, **kwargs)

        return guarded

    return decorate
