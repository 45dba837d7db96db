"""The site: settings, command line, accounts, jobs and API conventions."""

__version__ = "0.1.0"
