"""What a command says when the sessions behind its answer are broken, or lack their text."""

import sqlite3
from typing import TYPE_CHECKING, Any

from jcr_ledger.cli.terminal import (
    note,
    refuse,
)
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.trust.pins import Pin
    from jcr_ledger.verify.report import Finding


def first_fault(db: sqlite3.Connection, pin: "Pin | None", rows: list[dict[str, Any]]) -> "Finding | None":
    """Verify each session that the rows come from."""
    from jcr_ledger.verify.session import session_checker

    checks = map(session_checker(db, pin), dict.fromkeys(row["session_id"] for row in rows))
    return next((check.finding for check in checks if check.finding), None)


def exit_if_broken(fault: "Finding | None") -> None:
    if fault:
        refuse(f"A session is broken, so this cannot be trusted: {fault.detail}. Run `jcr-ledger verify`.")


def note_missing_text(db: sqlite3.Connection, session_id: str | None = None) -> None:
    from jcr_ledger.audit.trace import sessions_without_text

    if count := sessions_without_text(db, session_id):
        note(f"The text of {count_of(count, 'session')} was erased or not kept, so there may be more.")
