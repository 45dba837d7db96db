"""A mapping on disk, for what a line-based file needs to remember without growing in memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any


class Scratch:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.executescript("CREATE TABLE items (key TEXT, value TEXT); CREATE INDEX by_key ON items (key)")

    def add(self, key: Any, value: Any) -> None:
        self.database.execute("INSERT INTO items VALUES (?, ?)", (json.dumps(key), json.dumps(value)))

    def all(self, key: Any) -> Iterator[Any]:
        """What was added under the key, in order."""
        rows = self.database.execute("SELECT value FROM items WHERE key = ? ORDER BY rowid", (json.dumps(key),))
        return (json.loads(value) for (value,) in rows)

    def first(self, key: Any) -> Any:
        return next(self.all(key), None)

    def last(self, key: Any) -> Any:
        query = "SELECT value FROM items WHERE key = ? ORDER BY rowid DESC LIMIT 1"
        row = self.database.execute(query, (json.dumps(key),)).fetchone()
        return json.loads(row[0]) if row else None


@contextmanager
def scratch() -> Iterator[Scratch]:
    # An empty name gives a temporary file that SQLite removes itself.
    with closing(sqlite3.connect("")) as database:
        yield Scratch(database)
