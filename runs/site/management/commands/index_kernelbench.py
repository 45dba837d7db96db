from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.importers.inputs import UnreadableFile
from runs.importers.kernelbench.checkout import Checkout, is_checkout
from runs.importers.kernelbench.index import INDEX_FILE, build_index


class Command(BaseCommand):
    help = "Regenerates the shipped KernelBench problem index from a checkout."
    needs_tables = False
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("checkout", type=Path)
        parser.add_argument("--output", type=Path, default=INDEX_FILE, help="default: the shipped index")
        parser.add_argument("--check", action="store_true", help="write nothing, and fail if the output would change")

    def handle(self, *args: Any, checkout: Path, output: Path, check: bool, **options: Any) -> None:
        if not is_checkout(checkout):
            raise CommandError(f"{checkout} is not a KernelBench checkout: it has no KernelBench/level1 folder.")
        try:
            index = build_index(Checkout(checkout.resolve()))
            content = index.as_text().encode()
            if not check:
                output.write_bytes(content)
            elif output.read_bytes() != content:
                raise CommandError(f"{output} differs from what this checkout gives.")
        except (UnreadableFile, OSError) as error:
            raise CommandError(str(error)) from None
        outcome = "match" if check else "are in"
        self.stdout.write(f"{len(index.problems)} problems at {index.commit[:8]} {outcome} {output}")
