"""Curators keep sources, licences and advisories here, and admins the runners. Nobody changes a run."""

from runs.admin import advisories, records, reruns, sources
