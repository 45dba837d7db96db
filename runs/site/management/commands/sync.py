import json
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.core.management import BaseCommand, CommandError

from runs.cli.progress import progress_bar
from runs.refusals import Refusal
from runs.site.sources.curated import CURATED_SOURCES
from runs.site.sources.sync import curated_slugs, summary_of, sync_source


class Command(BaseCommand):
    help = "Fetches and imports curated sources."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sources", nargs="*", metavar="SOURCE", help=f"{', '.join(CURATED_SOURCES)} (default: all)")
        parser.add_argument("--json", action="store_true", help="print each source's report as a line of JSON")

    def handle(self, *args: Any, sources: list[str], **options: Any) -> None:
        try:
            slugs = curated_slugs(sources)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        failures = []
        for slug in slugs:
            with progress_bar() as bar:
                sync = sync_source(slug, partial(bar.advance, bar.add_task(f"Syncing {slug}", total=None)))
            if sync.version != (shipped := CURATED_SOURCES[slug].pinned_version):
                self.stderr.write(
                    f"Note: {slug} is pinned to {sync.version} on this site, and to {shipped} in this release. "
                    "A curator can move its pin in the admin.",
                    style_func=self.style.WARNING,
                )
            if sync.error:
                failures.append(f"{slug} was not synced: {sync.error}")
            else:
                self.stdout.write(
                    json.dumps({"source": slug, **sync.report}) if options["json"] else f"{slug}: {summary_of(sync)}."
                )
        if failures:
            raise CommandError("\n".join(failures))
