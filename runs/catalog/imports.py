"""Reads the files at an operator's paths, against the catalogue."""

from runs.catalog.known_parts import PublicParts
from runs.importers.paths import PathIntake


class Intake(PathIntake):
    catalogue = PublicParts()
