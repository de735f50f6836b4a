"""Bringing a ledger up to today's format, derivation and prices, in one transaction and from the ledger alone."""

import re
import sqlite3
from contextlib import suppress

import msgspec

from jcr_ledger.derive.prices import Prices
from jcr_ledger.derive.schema import derived_definitions, todays_schema
from jcr_ledger.derive.session import session_ids
from jcr_ledger.derive.updater import Updater
from jcr_ledger.errors import TamperedError
from jcr_ledger.progress import Progress, display
from jcr_ledger.record.vocabulary import SCHEMA_CHAIN
from jcr_ledger.store.database import definitions
from jcr_ledger.store.signed_schema import Schema, claimed_schema, record_definitions
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify.ledger import verify_snapshot


def upgrade(writer: Writer, pin: Pin | None, prices: Prices) -> None:
    """Rebuilding would wipe out an edit of a derived row and sign what follows from any other, so it verifies first."""
    writer.begin()
    with display.get().bar("Checking the ledger before its upgrade") as progress:
        result = verify_snapshot(writer.db, pin, {}, progress=progress)
    if result.findings:
        raise TamperedError(f"it needs an upgrade, and does not verify ({', '.join(result.codes())})")
    before, today = claimed_schema(writer.db), todays_schema()
    with display.get().bar("Upgrading the ledger") as progress:
        rebuild(writer, before, prices, progress)
        writer.commit()
    if before.format < today.format:
        display.get().note(f"Upgraded the ledger to format {today.format}, which earlier releases cannot open.")


def rebuild(writer: Writer, before: Schema, prices: Prices, progress: Progress = lambda done, total: None) -> None:
    """Replace all that is derived, in the writer's transaction."""
    db, today = writer.db, todays_schema()
    writer.begin()
    _replace_objects(db, before)
    db.execute(f"PRAGMA user_version = {today.format}")
    data = {**msgspec.to_builtins(today), "prices": msgspec.to_builtins(prices.pricing)}
    writer.append_own(SCHEMA_CHAIN, "schema", "ledger", data)
    writer.deriver = updater = Updater(writer, prices, is_rebuild=True)
    sessions = session_ids(db)
    for done, session_id in enumerate(sessions):
        progress(done, len(sessions))
        updater.update(session_id)


def _replace_objects(db: sqlite3.Connection, before: Schema) -> None:
    found, new = definitions(db), derived_definitions()
    for name, (kind, _) in found.items():
        if name in before.objects and name not in record_definitions():
            db.execute(f'DROP {kind} IF EXISTS "{name}"')
    users = {name: each for name, each in found.items() if name not in before.objects}
    for name, (kind, sql) in users.items():
        if name.lower() in new:
            _rename(db, name, kind, sql)
    for _, sql in new.values():
        db.execute(sql)
    # A user's index went with its table, and comes back unless its column is gone.
    for name in users.keys() - definitions(db).keys():
        with suppress(sqlite3.OperationalError):
            db.execute(users[name][1])


def _rename(db: sqlite3.Connection, name: str, kind: str, sql: str) -> None:
    """The user made something under a name that is now ours."""
    if kind == "table":
        # Else SQLite looks into every view, and those over ours are dangling just now.
        db.execute("PRAGMA legacy_alter_table = ON")
        db.execute(f"ALTER TABLE {name} RENAME TO my_{name}")
    else:
        db.execute(f"DROP {kind} IF EXISTS {name}")
        db.execute(re.sub(rf"\b{name}\b", f"my_{name}", sql, count=1))
    display.get().note(f"Your {kind} {name} is now my_{name}, because this release has a {name} of its own.")
