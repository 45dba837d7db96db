"""Registers the admin pages.

Curators edit sources, licences and advisories, and admins edit runners. Nobody can edit a run.
"""

import runs.site.catalog.admin
import runs.site.catalog.advisory_admin
import runs.site.reruns.admin
import runs.site.sources.admin  # noqa: F401 - each registers its models
