from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from kernelindex.backups.writing import write_backup
from kernelindex.files import written_whole


class Command(BaseCommand):
    help = "Writes everything, private data included, to one file. The site can keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="such as site.backup.zst")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with written_whole(file, 0o600) as stream:
                write_backup(stream, self.stderr.write)
        except OSError as error:
            raise CommandError(f"{error.filename or file}: {error.strerror}") from None
        self.stdout.write(f"Wrote {file}. It holds private data and the secret key: keep it as safe as the site.")
