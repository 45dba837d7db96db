"""KernelBench: its problems, read without running them, and its timing files."""
