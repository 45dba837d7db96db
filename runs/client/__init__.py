"""A Python client for a KernelIndex site's API.

from runs.client import Site

for group in Site("https://example.org").search("rmsnorm h100").groups:
    print(group.place, group.leaders[0].implementation, group.verdict)
"""

from runs.client.errors import SiteAway, SiteError, SiteRefused
from runs.client.site import Site

__all__ = ["Site", "SiteAway", "SiteError", "SiteRefused"]
