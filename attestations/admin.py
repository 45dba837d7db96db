from django.contrib import admin

from attestations.models import Decision
from kernelindex.accounts.permissions import Permission
from kernelindex.admin import ReadOnlyAdmin, site


@admin.register(Decision, site=site)
class DecisionAdmin(ReadOnlyAdmin[Decision]):
    permission = Permission.ADMINISTER  # it names reporters, which curators have no need to know
    list_display = ["created_at", "action", "case", "member", "actor", "preset", "on_own_case"]
    list_filter = ["action", "is_moderation", "on_own_case"]
    list_select_related = ["case", "member", "actor"]
    ordering = ["-pk"]
