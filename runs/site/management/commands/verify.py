from functools import partial
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.cli.progress import progress_bar
from runs.site.catalog.verify import catalogue_faults
from runs.site.models import Run


class Command(BaseCommand):
    help = "Recomputes every digest and rank."  # with a file, `runs.cli.verify` runs instead
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        total = Run.objects.count()
        with progress_bar() as bar:
            faults = list(catalogue_faults(partial(bar.advance, bar.add_task("Verifying", total=total))))
        if faults:
            raise CommandError("\n".join([f"{len(faults):,} faults:", *faults]))
        self.stdout.write(f"All {total:,} runs have the digests, groups and ranks that their manifests give.")
