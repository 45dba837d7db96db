"""Scores a person's own KernelBench results against baselines, and stores nothing."""
