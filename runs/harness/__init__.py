"""Times a KernelBench problem under PyTorch, on the user's side. Only `child` imports torch."""


class HarnessFailed(Exception):
    """There is no number. The message says why, and what to do."""
