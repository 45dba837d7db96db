"""Reads the files at an operator's paths, against the catalogue."""

from runs.importers.paths import PathIntake
from runs.site.catalog.known_parts import PublicParts


class Intake(PathIntake):
    catalogue = PublicParts()
