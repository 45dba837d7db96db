"""A temporary mapping on disk from a key to a list of values, so that memory does not grow with a file's size."""

import errno
import json
import sqlite3
from collections.abc import Iterator
from typing import Any


class Scratch:
    def __init__(self) -> None:
        # An empty name gives a temporary file that SQLite removes itself.
        self.database, self.is_empty = sqlite3.connect(""), True
        self.database.executescript("CREATE TABLE items (key TEXT, value TEXT); CREATE INDEX by_key ON items (key)")

    def add(self, key: Any, value: Any) -> None:
        self.is_empty = False
        try:
            self.database.execute("INSERT INTO items VALUES (?, ?)", (json.dumps(key), json.dumps(value)))
        except sqlite3.OperationalError as error:
            raise OSError(
                errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO, str(error)
            ) from None

    def all(self, key: Any) -> Iterator[Any]:
        """Return the values added under the key, in the order that they were added."""
        rows = self.database.execute("SELECT value FROM items WHERE key = ? ORDER BY rowid", (json.dumps(key),))
        return (json.loads(value) for (value,) in rows)

    def first(self, key: Any) -> Any:
        return next(self.all(key), None)

    def close(self) -> None:
        self.database.close()
