"""Runs every layer over one read-only snapshot of the ledger."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.progress import Progress
from jcr_ledger.record.erasure import SESSION_ERASURES, Erasure
from jcr_ledger.record.event import utc_text
from jcr_ledger.record.vocabulary import KEY_CHAIN
from jcr_ledger.store.absent import TABLES as ABSENT_TABLES
from jcr_ledger.store.absent import check_absence, lacks_text
from jcr_ledger.store.database import REPLICA_TABLE, definitions, explained, is_ledger, open_for_reading, reading
from jcr_ledger.store.signed_schema import claimed_schema, has_record
from jcr_ledger.trust.pins import Pin, read_pin
from jcr_ledger.verify import derived
from jcr_ledger.verify.parts import check_all, could_not_run
from jcr_ledger.verify.report import LAYERS, Finding, Subject, Verification, what_went


def verify_ledger(
    places: Places,
    kept: dict[str, str] | None = None,
    use_pin: bool = True,
    in_parallel: bool = False,
    absent: str = "",
) -> Verification:
    """`in_parallel` starts processes for a large ledger, which import the caller's main module again.

    Where the pin is not used, `absent` stands in for its word on text that was never cloned.
    """
    # In this order, because a first import pins before it commits, and a pin never leads its ledger.
    existed = places.ledger.exists()
    pin = read_pin(places) if use_pin else None
    has_history = pin is not None and pin.checkpoint.size > 0
    if pin and has_history and not existed and not places.ledger.exists():
        return _lost("ledger_missing", f"{places.ledger} is missing, with all {pin.checkpoint.size:,} pinned events")
    with explained(places.ledger), closing(open_for_reading(places.ledger)) as db:
        try:
            db.execute("BEGIN")
            is_ours = is_ledger(db, places.ledger)
            definitions(db)
        except (sqlite3.DatabaseError, UnicodeError) as error:
            if not has_history or could_not_run(error):
                raise
            return _lost("corrupt_database", f"{places.ledger} cannot be read as a database: {error}")
        if not has_history and (not is_ours or (pin and not db.execute("SELECT 1 FROM events").fetchone())):
            raise LedgerError(f"{places.ledger} holds no ledger. Run `jcr-ledger import` to make one.")
        if pin and not is_ours:
            return _lost(
                "ledger_missing", f"{places.ledger} is no longer a ledger: {pin.checkpoint.size:,} events are lost"
            )
        return verify_snapshot(db, pin, kept or {}, places.ledger if in_parallel else None, absent=absent)


def check_against_rules(places: Places, result: Verification) -> None:
    """Add to a verification that found nothing what today's rules find."""
    with reading(places.ledger) as db:
        if lacks_text(db):
            result.warnings.append("Nothing was recomputed: the rules need the text that was not cloned")
        elif derived.has_todays_rules(db):
            result.findings += [Finding.of("store", fault, db) for fault in derived.recompute(db)]
        else:
            result.warnings.append(
                "Nothing was recomputed: the ledger's rows come from another release's rules or prices"
            )


def _now() -> str:
    return utc_text(datetime.now(UTC))


def _lost(code: str, detail: str) -> Verification:
    return Verification(_now(), findings=[Finding("store", code, detail)], not_checked=set(LAYERS))


def verify_snapshot(
    db: sqlite3.Connection,
    pin: Pin | None,
    kept: dict[str, str],
    path: Path | None = None,
    progress: Progress = lambda done, total: None,
    absent: str = "",
) -> Verification:
    result = Verification(_now(), is_anchored=bool(pin or kept))
    found = definitions(db)
    try:
        if not has_record(db):
            raise TamperedError("one of the record's tables is missing", "schema_changed")
        schema = claimed_schema(db)
        for name, (kind, _) in schema.objects.items():
            if kind == "table" and found.get(name, ("",))[0] != kind:
                raise TamperedError(f"table {name} is missing", "schema_changed")
    except TamperedError as error:
        return _lost(error.code, str(error))
    except sqlite3.DatabaseError as error:
        if could_not_run(error):
            raise
        return _lost("corrupt_database", f"the schema event cannot be read: {error}")
    result.findings = check_all(Subject(db, pin, kept), path, progress)
    if not result.is_anchored:
        result.not_checked.add("signature")
    ours = {*schema.objects, REPLICA_TABLE}
    if lacks_text(db):
        ours.update(ABSENT_TABLES)
        _check_absence(db, pin.absent if pin else absent, result)
    if extra := sorted(name for name in found.keys() - ours if found[name][0] != "trigger"):
        result.warnings.append(f"Added by someone else, and not verified: {', '.join(extra)}")
    try:
        _describe(db, result)
    except (sqlite3.DatabaseError, TypeError, ValueError, msgspec.MsgspecError):
        if not result.findings:
            raise
    return result


def _check_absence(db: sqlite3.Connection, pinned: str, result: Verification) -> None:
    try:
        check_absence(db, pinned)
    except (TamperedError, sqlite3.DatabaseError) as error:
        result.findings.append(Finding("evidence", "missing_evidence", str(error)))
        return
    sql = "SELECT count(*) FROM absent_texts JOIN events ON seq BETWEEN first_seq AND last_seq AND text_digest NOTNULL"
    result.not_checked.add("evidence")
    result.warnings.append(f"The text of {db.execute(sql).fetchone()[0]:,} events was not cloned, and so not checked")


def _describe(db: sqlite3.Connection, result: Verification) -> None:
    (result.events,) = db.execute("SELECT count(*) FROM events").fetchone()
    (result.sessions,) = db.execute("SELECT count(*) FROM main.summary_sessions").fetchone()
    (result.checkpoint,) = db.execute(
        "SELECT CAST(note AS TEXT) FROM checkpoints ORDER BY size DESC LIMIT 1"
    ).fetchone()
    sql = "SELECT event_id, timestamp, data FROM events WHERE session_id = ? AND intent = 'trust' ORDER BY seq"
    for event_id, timestamp, data in db.execute(sql, (KEY_CHAIN,)):
        result.trust_events.append(
            {**msgspec.json.decode(data), "event_id": str(event_id), "timestamp": str(timestamp)}
        )
    sql = "SELECT event_id, timestamp, session_id, data FROM events WHERE session_id > ?1 AND session_id < ?1 || '~~'"
    for event_id, timestamp, own_chain, data in db.execute(f"{sql} ORDER BY seq", (SESSION_ERASURES,)):
        erasure = Erasure.parse(data)
        result.erasures.append(
            {
                "event_id": str(event_id),
                "timestamp": str(timestamp),
                "session_id": own_chain.removeprefix(SESSION_ERASURES),
                "kind": erasure.kind,
                "cause": erasure.cause,
                "what": what_went(erasure),
                "events": sum(last - first + 1 for first, last in erasure.ranges),
            }
        )
    for name, count in db.execute(
        "SELECT policy, count(DISTINCT source_id) FROM snapshots WHERE policy <> 'redacted' GROUP BY 1"
    ):
        kept = "unredacted text" if name == "allow-raw" else "no lines, so their text was not checked against them"
        result.warnings.append(f"{count:,} source(s) were imported under {name}, which keeps {kept}")
