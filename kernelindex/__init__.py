"""What the whole site rests on: settings, accounts, jobs, backups, and the conventions of its pages and API."""
