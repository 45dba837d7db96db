from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from kernelindex.management.files import atomic_write
from runs.cli.progress import progress_bar
from runs.site.exports.files import EXPORTS
from runs.site.models.exports import CATALOGUE


class Command(BaseCommand):
    help = "Writes the public catalogue to a file."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            type=Path,
            help="FILE.parquet or FILE.csv for a row a run; any other name for all that `import` needs",
        )

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        write = EXPORTS.get(f"runs{file.suffix.lower()}", EXPORTS[CATALOGUE]).write
        try:
            with atomic_write(file) as stream, progress_bar() as bar:
                count = write(stream, partial(bar.advance, bar.add_task("Exporting", total=None)))
        except OSError as error:
            raise CommandError(f"{file}: cannot be written: {error.strerror}") from None
        self.stdout.write(f"Wrote {count:,} runs to {file}")
