"""The files in `HEAD` of the current repository, which supply what the calls do not show."""

import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property

from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.repository import Repository
from jcr_ledger.record.event import utc_text


class Committed:
    def __init__(self, db: sqlite3.Connection, repository: Repository, redact: Callable[[str], str]) -> None:
        self.repository, self.redact = repository, redact
        self.checkouts = Checkouts(db, repository, redact)

    def text_of(self, path: str) -> str | None:
        """For a path in the ledger, in any checkout. None if `HEAD` has no such file, or it is not UTF-8."""
        name = self.checkouts.name_of(path)
        try:
            return self.repository.contents([name or ""])[name or ""].decode()
        except (KeyError, UnicodeDecodeError):
            return None

    @cached_property
    def _head(self) -> list[str]:
        return self.repository.text("show", "-s", "--format=%H %at", "HEAD").split()

    @property
    def commit(self) -> str:
        return self._head[0]

    @property
    def time(self) -> str:
        """When it was written. Git counts whole seconds."""
        return utc_text(datetime.fromtimestamp(int(self._head[1]), UTC))
