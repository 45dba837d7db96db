"""Reads the files at an operator's paths, resolving their references against the public catalogue."""

from runs.importers.paths import PathIntake
from runs.site.catalog.known_parts import PublicParts


class CatalogueIntake(PathIntake):
    catalogue = PublicParts()
