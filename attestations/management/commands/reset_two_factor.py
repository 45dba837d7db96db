from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from attestations.moderation.recovery import turn_off_two_factor
from kernelindex.accounts.models import User
from runs.refusals import Refusal


class Command(BaseCommand):
    help = "Turns off two-factor sign-in for a member who is locked out. It is logged, and they get a mail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--reason", default="It was asked for.", help="how you know that its owner asks; they will read it"
        )

    def handle(self, *args: Any, email: str, reason: str, **options: Any) -> None:
        if (member := User.objects.filter(email=email.strip().lower()).first()) is None:
            raise CommandError("No account has this address.")
        try:
            turn_off_two_factor(member, None, reason.strip())
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        self.stdout.write(f"{member.email} can now sign in with their password alone.")
