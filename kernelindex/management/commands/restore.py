from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from kernelindex.backups import BackupFailed
from kernelindex.backups.restoring import restore_backup


class Command(BaseCommand):
    help = "Fills an empty site from a backup, on either database."
    needs_tables = False
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            restore_backup(file)
        except BackupFailed as failure:
            raise CommandError(f"{file} was not restored: {failure}.") from None
        except OSError as error:
            raise CommandError(f"{error.filename or file}: {error.strerror}") from None
        self.stdout.write(f"Restored {file}. `kernelindex verify` checks the catalogue.")
