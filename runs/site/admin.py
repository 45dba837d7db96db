"""Curators keep sources, licences and advisories here, and admins the runners. Nobody changes a run."""

import runs.site.catalog.admin
import runs.site.catalog.advisory_admin
import runs.site.reruns.admin
import runs.site.sources.admin  # noqa: F401 - each registers its models
