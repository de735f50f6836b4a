"""What the server's policy finds in each session. A check reads all of one, so its answer is kept until it grows."""

import sqlite3
from typing import NamedTuple

from datasette_plugins.progress import progress
from jcr_ledger.audit.policy import Policy
from jcr_ledger.audit.review import review
from jcr_ledger.audit.session import load_session
from jcr_ledger.store.queries import Record


class Checked(NamedTuple):
    # Oldest first, as `audit --json` gives them.
    violations: list[Record]
    # False if a rule needed text that was erased or not kept.
    is_complete: bool


class Violations:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._known: dict[str, tuple[Record, Checked]] = {}

    def check(self, db: sqlite3.Connection, session_id: str) -> Checked:
        now = progress(db, session_id)
        if session_id not in self._known or self._known[session_id][0] != now:
            found = review(db, load_session(db, session_id), self._policy, None)
            violations = [each.as_json() for each in found if each.kind == "violation"]
            self._known[session_id] = now, Checked(violations, all(each.kind != "not_checked" for each in found))
        return self._known[session_id][1]
