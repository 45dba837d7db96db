#!/usr/bin/env python
from kernelindex.cli import main

if __name__ == "__main__":
    main()
