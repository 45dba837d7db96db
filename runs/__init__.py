"""Benchmark runs: the toolkit that runs on a user's machine, and in `runs.site` the catalogue."""

__version__ = "0.3.0"
