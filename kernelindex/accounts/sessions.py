"""Django's database sessions, read without building the same query on every request."""

from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from kernelindex.queries import PreparedQuery

_SESSION = PreparedQuery(lambda key: Session.objects.filter(pk=key), {"data": "session_data", "expiry": "expire_date"})


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        key = self.session_key or ""
        for row in _SESSION.rows(key) if key.isalnum() else ():  # PostgreSQL refuses to look for a NUL
            if row.expiry > timezone.now():
                return self.decode(row.data)
        self._session_key = None  # so that a key chosen by the visitor is never adopted
        return {}
