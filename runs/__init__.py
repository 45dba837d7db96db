"""The catalogue of benchmark runs."""

import kernelindex  # noqa: F401  (for its moved modules)
