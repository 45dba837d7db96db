from uuid import UUID

from uuid_utils.compat import uuid7


def new_id() -> UUID:
    """Return a new UUIDv7. This wrapper keeps the library's name out of migrations."""
    return uuid7()
