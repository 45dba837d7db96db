"""Controlled reruns: the only way to a verified run."""
