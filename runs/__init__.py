"""The catalogue of benchmark runs."""

import kernelindex  # for its moved modules
