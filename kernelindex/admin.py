"""The admin site, for curators and admins. Signing in uses allauth, so its rate limits and two-factor apply."""

from contextlib import nullcontext
from functools import wraps
from typing import Any, TypeVar

from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse

from kernelindex.accounts.members import check_not_last_admin, clean_name
from kernelindex.accounts.models import Role, User
from kernelindex.accounts.permissions import Permission, may, require
from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import retry_failed
from kernelindex.web.typed import restore_typed, sign_in_and_return
from kernelindex.web.versions import VersionedForm
from kernelindex.writes import exclusive_write
from runs.refusals import Conflict

Row = TypeVar("Row", bound=Model)


class KernelIndexAdminSite(admin.AdminSite):
    site_header = site_title = "KernelIndex admin"
    index_title = "Sources, licences and records"

    def has_permission(self, request: HttpRequest) -> bool:
        return may(request.user, Permission.CURATE)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Wrap an admin view so that a POST from a signed-out user keeps its form data through the sign-in."""
        guarded = super().admin_view(view, cacheable)

        @wraps(guarded)
        def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if request.method == "POST" and not request.user.is_authenticated:
                return sign_in_and_return(request)
            return guarded(request, *args, **kwargs)

        return wrapper

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next") or reverse("admin:index"))
        require(request.user, Permission.CURATE)
        return redirect("admin:index")

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return redirect("account_change_password")


site = KernelIndexAdminSite()
site.disable_action("delete_selected")


class RoleAdmin(admin.ModelAdmin[Row]):
    """A model admin for users who have `permission`. Deleting is off unless a subclass allows it."""

    permission = Permission.CURATE
    can_add = can_change = True
    list_per_page = 25
    show_full_result_count = False  # it would count a large table a second time
    form: Any = VersionedForm

    def get_fieldsets(self, request: HttpRequest, obj: Row | None = None) -> Any:
        """Return the fieldsets, with the hidden `version` field last, or without it if nothing can be changed."""
        inherited: Any = super().get_fieldsets(request, obj)
        fieldsets = [
            (title, options | {"fields": [name for name in options["fields"] if name != "version"]})
            for title, options in inherited
        ]
        if self.can_change:
            fieldsets[-1][1]["fields"].append("version")
        return fieldsets

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Hold the write lock, so that no other write comes between checking the version and saving.
        with exclusive_write() if request.method == "POST" else nullcontext():
            return super().changeform_view(request, *args, **kwargs)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        restore_typed(request, context["adminform"].form)
        return super().render_change_form(request, context, *args, **kwargs)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return may(request.user, self.permission)

    def has_view_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can_add and self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return self.can_change and self.has_module_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return False


class ReadOnlyAdmin(RoleAdmin[Row]):
    can_add = can_change = False


class AccountForm(VersionedForm[User]):
    def clean_name(self) -> str:
        try:
            return clean_name(self.cleaned_data["name"], self.instance.role, self.instance)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_role(self) -> str:
        role: str = self.cleaned_data["role"]
        if role == Role.ADMIN and self.instance.suspended_at:
            raise forms.ValidationError("Reinstate this account first: nobody can lift an admin's suspension.")
        try:
            if role != Role.ADMIN:
                check_not_last_admin(self.instance)
        except Conflict as refusal:
            raise forms.ValidationError(refusal.message) from None
        return role


@admin.register(User, site=site)
class AccountAdmin(RoleAdmin[User]):
    permission = Permission.ADMINISTER
    can_add = False
    form = AccountForm
    fields = ["email", "name", "role", "joined_at", "suspended_at", "suspension_reason", "two_factor"]
    readonly_fields = ["email", "joined_at", "suspended_at", "suspension_reason", "two_factor"]
    list_display = ["name", "email", "role", "joined_at", "suspended_at"]
    list_filter = ["role"]
    search_fields = ["name", "email"]

    @admin.display(description="Two-factor sign-in")
    def two_factor(self, user: User) -> str:
        return render_to_string("admin/two_factor.html", {"person": user, "is_on": is_mfa_enabled(user)})

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.save(update_fields=["name", "role"])


@admin.register(Job, site=site)
class JobAdmin(ReadOnlyAdmin[Job]):
    permission = Permission.ADMINISTER
    # The arguments are hidden, since a mail may hold a password reset link.
    exclude = ["arguments", "user"]
    list_display = ["kind", "state", "attempts", "created_at", "due_at", "finished_at", "last_error"]
    list_filter = ["state", "kind"]
    actions = ["retry"]

    @admin.action(description="Try the selected failed jobs again")
    def retry(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        self.message_user(request, f"Queued {retry_failed(queryset)} again.")
