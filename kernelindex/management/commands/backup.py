from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from kernelindex.backups import BackupFailed
from kernelindex.backups.writing import write_backup
from kernelindex.management.files import atomic_write


class Command(BaseCommand):
    help = "Writes everything, private data included, to one file. The site can keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="such as site.backup.zst")
        parser.add_argument("--skip-missing", action="store_true", help="go on without stored files that are lost")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with atomic_write(file, 0o600) as stream:
                missing = write_backup(stream, skip_missing=options["skip_missing"])
        except BackupFailed as failure:
            raise CommandError(f"{file} was not written: {failure}.") from None
        except OSError as error:
            raise CommandError(f"{error.filename or file}: {error.strerror}") from None
        for name in missing:
            self.stderr.write(f"Left out, since it is missing: {name}")
        self.stdout.write(f"Wrote {file}. It holds private data and the secret key: keep it as safe as the site.")
