"""Stored runs: `publish`, corrections, and what is derived from runs. Every feature builds on it."""
