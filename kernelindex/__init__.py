"""The site's core: settings, accounts, jobs, backups, and the conventions of its pages and API."""
