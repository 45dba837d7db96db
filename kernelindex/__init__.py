"""The site: settings, command line, accounts, jobs and API conventions."""

import sys

from kernelindex.moved import MovedModules

__version__ = "0.2.0"

sys.meta_path.append(MovedModules())
