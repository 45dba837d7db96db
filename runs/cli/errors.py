"""How a command ends when it does not succeed."""

SLOWER = 3  # the exit status; 1 is an error, and 2 a wrong option


class CommandFailed(Exception):
    """Its message is printed, and the command exits with its status."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


NEEDS_SITE = (
    "This is a command of the site, and only `kernelindex-tools` is installed here. "
    "Install the site in an environment of its own, with `pip install .` in a clone of KernelIndex."
)
