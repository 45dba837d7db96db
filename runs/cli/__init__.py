"""The `kernelindex` command, for all that runs on a user's machine. One module is one command."""
