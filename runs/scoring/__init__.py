"""`score` and `diff`: results against a baseline, or against earlier results."""
