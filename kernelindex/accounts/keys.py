"""API keys: shown once, stored as a hash."""

import hashlib
import secrets
from collections.abc import Iterable

from django.utils import timezone

from kernelindex.accounts.models import ApiKey, Scope, User
from kernelindex.accounts.permissions import scopes_for
from runs.refusals import Conflict, Forbidden, LimitReached

MAX_ACTIVE_KEYS = 20


def hash_secret(secret: str) -> str:
    """Return a secret's SHA-256. A fast hash is enough for a long random secret."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(user: User, name: str, scopes: Iterable[str], project: str = "") -> str:
    """Create an API key, always with the read scope, and return its secret. Only the hash is stored."""
    wanted = {Scope.READ, *scopes}
    if not wanted <= set(scopes_for(user)):
        raise Forbidden("A key cannot have a scope that its owner's role lacks.")
    active = user.api_keys.filter(revoked_at=None)
    if active.filter(name=name).exists():  # also what stops a reloaded form from making a second key
        raise Conflict("You have a key with this name already. Revoke it, or choose another name.")
    if active.count() >= MAX_ACTIVE_KEYS:
        raise LimitReached(f"You have {MAX_ACTIVE_KEYS} keys. Revoke one first.")
    key_id = "ki_" + secrets.token_hex(5)
    key = f"{key_id}_{secrets.token_hex(24)}"
    ordered = [scope.value for scope in Scope if scope in wanted]
    ApiKey.objects.create(
        user=user, name=name, key_id=key_id, key_hash=hash_secret(key), scopes=ordered, project=project
    )
    return key


def revoke_key(user: User, key_id: str) -> bool:
    """Revoke one of a user's keys, and return whether it was active."""
    return bool(user.api_keys.filter(key_id=key_id, revoked_at=None).update(revoked_at=timezone.now()))


def revoke_keys(user: User) -> int:
    """Revoke all of a user's active keys, and return how many."""
    return user.api_keys.filter(revoked_at=None).update(revoked_at=timezone.now())


def authenticate_key(key: str) -> ApiKey | None:
    """Return the active API key with this secret, or None, and record that it was used today."""
    found = ApiKey.objects.select_related("user").filter(key_hash=hash_secret(key), revoked_at=None).first()
    today = timezone.now().date()
    if found and found.last_used_on != today:
        ApiKey.objects.filter(pk=found.pk).update(last_used_on=today)
    return found
