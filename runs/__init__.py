"""The catalogue of benchmark runs."""
