"""The derived rows are those that were signed. This needs none of the rules that they were worked out by."""

import sqlite3
from collections import Counter
from collections.abc import Iterator

from jcr_ledger.derive.prices import Pricing, table_version
from jcr_ledger.derive.schema import todays_schema
from jcr_ledger.errors import TamperedError
from jcr_ledger.privacy.erased import PLACEHOLDER
from jcr_ledger.record.vocabulary import DERIVED_CHAIN
from jcr_ledger.store.blocks import Blocks, Row
from jcr_ledger.store.signed_schema import Schema, claimed_schema
from jcr_ledger.trust.notes import Checkpoint
from jcr_ledger.verify import format1
from jcr_ledger.verify.report import Fault, Subject

_NEWEST = "SELECT session_id, data, max(seq) FROM events WHERE session_id BETWEEN ?1 AND ?1 || char(127) GROUP BY 1"


def check(subject: Subject) -> Iterator[Fault]:
    db, schema = subject.db, claimed_schema(subject.db)
    if schema.format == 1:
        yield from format1.check(db)
        return
    blocks, covered, is_sound = Blocks(db, schema), Counter[str](), True
    for chain, data, _ in db.execute(_NEWEST, (DERIVED_CHAIN,)):
        session_id = chain.removeprefix(DERIVED_CHAIN)
        try:
            for block in blocks.signed(session_id, data):
                covered.update(
                    {"summary_blocks": 1, **{name: len(rows) for name, rows in blocks.checked_rows(block).items()}}
                )
        except TamperedError as error:
            is_sound = False
            yield Fault(error.code, str(error), _first_wrong_step(db, session_id), session_id)
    for table in ("summary_blocks", *schema.tables) if is_sound else ():
        if extra := db.execute(f"SELECT count(*) FROM main.{table}").fetchone()[0] - covered[table]:
            yield Fault("summary_mismatch", f"{table} has {extra:,} row(s) that no digest covers")


def check_session(db: sqlite3.Connection, checkpoint: Checkpoint, schema: Schema, session_id: str) -> None:
    if schema.format == 1:
        return format1.check_session(db, checkpoint.size, session_id)
    blocks = Blocks(db, schema)
    signed = blocks.proven(checkpoint, session_id)
    try:
        for block in signed:
            blocks.checked_rows(block)
    except TamperedError as error:
        raise TamperedError(str(error), error.code, _first_wrong_step(db, session_id)) from None
    sql = "SELECT max(seq) FROM events WHERE session_id = ?"
    if db.execute(sql, (session_id,)).fetchone()[0] != (signed[-1].last_seq if signed else None):
        raise TamperedError(f"no signed summary covers all of session {session_id}", "summary_mismatch")
    return None


def has_todays_rules(db: sqlite3.Connection) -> bool:
    """Whether this release can work out the ledger's rows again. It takes the user's prices from the ledger."""
    return claimed_schema(db) == todays_schema() and Pricing.claimed(db).table == table_version()


def recompute(db: sqlite3.Connection) -> Iterator[Fault]:
    """For a ledger of today's derivation: the signed rows are also those that today's rules give."""
    from jcr_ledger.derive.session import session_ids

    rules = _Rules(db)
    for session_id in session_ids(db):
        for table, row in rules.differences(session_id):
            seq = row[0] if isinstance(row[0], int) else None
            yield Fault("summary_mismatch", f"{table} is not what today's rules give", seq, session_id)
            break


def _first_wrong_step(db: sqlite3.Connection, session_id: str) -> int | None:
    """A digest shows only which block was changed. Where the rules are at hand, they show which row."""
    try:
        differences = _Rules(db).differences(session_id) if has_todays_rules(db) else ()
        return min((row[0] for _, row in differences if isinstance(row[0], int)), default=None)
    except (TamperedError, sqlite3.DatabaseError, TypeError, ValueError, LookupError, AttributeError):
        return None  # The session is known to be broken, and may hold anything.


class _Rules:
    def __init__(self, db: sqlite3.Connection) -> None:
        from jcr_ledger.derive.session import FromScratch

        self._deriver, self._blocks = FromScratch(db), Blocks(db, todays_schema())

    def differences(self, session_id: str) -> Iterator[tuple[str, Row]]:
        for block, rows in self._deriver.blocks(session_id):
            for table, stored in self._blocks.rows(block).items():
                different = set(stored).symmetric_difference(rows.get(table, ()))
                # Taking an erased value out of a derived text needs the privacy key.
                hidden = {row[0] for row in different if PLACEHOLDER.decode() in repr(row)}
                yield from ((table, row) for row in different if row[0] not in hidden)
