from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.crypto import get_random_string


class Role(models.TextChoices):
    MEMBER = "member"
    MODERATOR = "moderator"
    CURATOR = "curator"
    ADMIN = "admin"


class Scope(models.TextChoices):
    READ = "read", "Read: see the account's own cases"
    CONTRIBUTE = "contribute", "Contribute: post, edit, withdraw and appeal"
    MODERATE = "moderate", "Moderate: see the queue and decide cases"


def placeholder_name() -> str:
    return "member-" + get_random_string(8, "abcdefghjkmnpqrstuvwxyz23456789")


class UserManager(BaseUserManager["User"]):
    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "User":
        """Create an admin with a verified address. Django's `createsuperuser` calls this."""
        user = self.model(email=email.lower(), role=Role.ADMIN, **fields)
        user.set_password(password)
        user.save()
        user.emailaddress_set.create(email=user.email, primary=True, verified=True)  # type: ignore[attr-defined]
        return user


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField("public name", max_length=60, default=placeholder_name)
    role = models.CharField(max_length=16, choices=Role, default=Role.MEMBER)
    joined_at = models.DateTimeField(default=timezone.now)
    suspended_at = models.DateTimeField(null=True, blank=True)
    suspension_reason = models.TextField(blank=True)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        verbose_name = "account"
        indexes = [models.Index(fields=["role"], name="accounts_by_role")]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="one_account_a_name", violation_error_message="That name is taken."
            )
        ]

    def __str__(self) -> str:
        return self.name


class ApiKey(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="api_keys")
    name = models.CharField(max_length=60)
    key_id = models.CharField(max_length=16, unique=True)  # the key's first characters, to tell keys apart
    key_hash = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    # If set, the slug of the only project that the key can upload to.
    project = models.CharField(max_length=100, blank=True, db_default="")
    created_at = models.DateTimeField(default=timezone.now)
    last_used_on = models.DateField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.key_id


class SetupLink(models.Model):
    """The link that creates the first admin. Each start replaces it, and using it deletes it."""

    token_hash = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return "set-up link"
