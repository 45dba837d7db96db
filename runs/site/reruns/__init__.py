"""Controlled reruns, and the runners that make them."""
