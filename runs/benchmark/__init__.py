"""Measures the running site against its floor, the time of /healthz."""
