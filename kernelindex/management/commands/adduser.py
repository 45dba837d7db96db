from argparse import ArgumentParser
from typing import Any

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.urls import reverse

from kernelindex.accounts.keys import create_key
from kernelindex.accounts.members import create_account
from kernelindex.accounts.models import Role
from kernelindex.accounts.permissions import scopes_for
from runs.refusals import Refusal


class Command(BaseCommand):
    help = "Creates an account, and prints a link that sets its password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--role", choices=Role.values, default=Role.MEMBER.value, help="default: %(default)s")
        parser.add_argument("--name", default="", help="the public name (default: a random one)")
        parser.add_argument("--api-key", action="store_true", help="also make a key, printed as the last line")

    def handle(self, *args: Any, email: str, role: str, name: str, api_key: bool, **options: Any) -> None:
        try:
            user = create_account(email, role=role, name=name)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        link = {"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)}
        path = reverse("account_reset_password_from_key", kwargs=link)
        self.stdout.write(f"Created the {role} {user.email}, shown as {user.name}.")
        self.stdout.write(f"Set the password within three days at {settings.SITE_URL or 'http://127.0.0.1:8000'}{path}")
        if not settings.SITE_URL:
            self.stdout.write("If the site is at another address, put that in the link, or set SITE_URL.")
        if api_key:
            self.stdout.write(create_key(user, "Made by adduser", scopes_for(user)))
