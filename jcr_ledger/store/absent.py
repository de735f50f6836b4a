"""Text that a clone never got, because it was not pushed or could not be decrypted. It is not checked, and not erased.

Only such a clone has these tables. They would excuse any deletion, so they count only under a digest from outside the
database: the pin's, and after `trust` that event's.
"""

import sqlite3
from collections.abc import Iterable
from hashlib import sha256

import msgspec

from jcr_ledger.errors import TamperedError
from jcr_ledger.record.vocabulary import KEY_CHAIN, OWN_READING, SOURCE_CHAIN
from jcr_ledger.store.erasures import all_erased
from jcr_ledger.store.proofs import proven_chain
from jcr_ledger.trust.notes import read_checkpoint

TABLES = {
    # Runs of events with no text, details or lines beside them.
    "absent_texts": "(first_seq INTEGER PRIMARY KEY, last_seq INTEGER NOT NULL)",
    # Blocks of derived rows whose text columns are null.
    "absent_blocks": "(text_digest BLOB PRIMARY KEY)",
    # What those events' calls did, which could not be derived again.
    "absent_effects": "(seq INTEGER, n INTEGER, kind TEXT, label TEXT, severity TEXT, PRIMARY KEY (seq, n))",
}

_ANY = f"SELECT count(*) FROM main.sqlite_master WHERE type = 'table' AND name IN {tuple(TABLES)}"
_SHARING = """
    SELECT DISTINCT other.session_id FROM events own CROSS JOIN events other USING (step_key) WHERE own.session_id = ?
"""
_WITHOUT_TEXT = """
    SELECT seq FROM events WHERE session_id IN (?, ?) AND text_digest NOTNULL AND seq NOT IN (SELECT seq FROM texts)
"""


def lacks_text(db: sqlite3.Connection) -> bool:
    count: int = db.execute(_ANY).fetchone()[0]
    return count == len(TABLES)


def absent_ranges(db: sqlite3.Connection) -> list[tuple[int, int]]:
    return db.execute("SELECT first_seq, last_seq FROM absent_texts").fetchall() if lacks_text(db) else []


def is_absent(db: sqlite3.Connection, seq: int) -> bool:
    sql = "SELECT last_seq >= ?1 FROM absent_texts WHERE first_seq <= ?1 ORDER BY first_seq DESC LIMIT 1"
    return lacks_text(db) and db.execute(sql, (seq,)).fetchone() == (1,)


def lacking_text(db: sqlite3.Connection, session_ids: Iterable[str]) -> set[str]:
    """Those of the sessions that have text which is neither here nor erased."""
    if not lacks_text(db):
        return set()
    erased = all_erased(db)
    return {
        each
        for each in session_ids
        if any(seq not in erased for (seq,) in db.execute(_WITHOUT_TEXT, (each, SOURCE_CHAIN + each)))
    }


def lost_by_erasing(db: sqlite3.Connection, erased: Iterable[str]) -> set[str]:
    """The sessions whose text a remote loses whole: it may hold what was erased, and this ledger cannot sift it."""
    erased = set(erased) if lacks_text(db) else set()
    return lacking_text(db, erased | {other for each in erased for (other,) in db.execute(_SHARING, (each,))})


def is_block_absent(db: sqlite3.Connection, text_digest: bytes) -> bool:
    sql = "SELECT 1 FROM absent_blocks WHERE text_digest = ?"
    return lacks_text(db) and db.execute(sql, (text_digest,)).fetchone() is not None


def absent_effects(db: sqlite3.Connection, seq: int) -> list[tuple[str, str, str | None]]:
    sql = "SELECT kind, label, severity FROM absent_effects WHERE seq = ? ORDER BY n"
    return db.execute(sql, (seq,)).fetchall() if lacks_text(db) else []


def absence_digest(db: sqlite3.Connection) -> str:
    """Empty if the ledger lacks nothing."""
    if not lacks_text(db):
        return ""
    rows = [db.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall() for table in TABLES]
    return f"sha256:{sha256(msgspec.msgpack.encode(rows)).hexdigest()}"


def check_absence(db: sqlite3.Connection, pinned: str) -> None:
    """`pinned` is the pin's digest. The caller checks the signature of the ledger's last checkpoint."""
    if (digest := absence_digest(db)) in ("", pinned):
        return
    (note,) = db.execute("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1").fetchone() or ("",)
    key_events = proven_chain(db, read_checkpoint(str(note)), KEY_CHAIN, OWN_READING)
    if not [event for _, event in key_events if f'"absent":"{digest}"' in (event.data or "")]:
        raise TamperedError("it lists text as never cloned, and nothing vouches for that list", "missing_evidence")
