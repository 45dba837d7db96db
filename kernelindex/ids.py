from uuid import UUID

from uuid_utils.compat import uuid7


def new_id() -> UUID:
    """A name of our own for migrations to refer to."""
    return uuid7()
