"""The site: settings, command line, accounts, jobs and API conventions."""

import sys

from kernelindex.moved import MovedModules

__version__ = "0.1.0"

sys.meta_path.append(MovedModules())
