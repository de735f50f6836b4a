"""Reading what the ledger says was erased."""

import sqlite3
from functools import lru_cache

import msgspec

from jcr_ledger.privacy.erased import Trace
from jcr_ledger.record.erasure import LINE_TRACES, SESSION_ERASURES, Erased, Erasure, LineTraces
from jcr_ledger.record.vocabulary import ERASURE_CHAIN, OWN_READING, SOURCE_CHAIN
from jcr_ledger.store.proofs import proven_chain
from jcr_ledger.trust.notes import Checkpoint


class ErasedValue(msgspec.Struct):
    traces: list[Trace]


def proven_erasures(db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str) -> list[Erasure]:
    chain = proven_chain(db, checkpoint, SESSION_ERASURES + session_id, OWN_READING)
    return [Erasure.parse(event.data) for _, event in chain]


def proven_traces(db: sqlite3.Connection, checkpoint: Checkpoint, with_unsigned: bool = False) -> list[Trace]:
    """The traces of every value that was erased. A writer can ask for those too that it has not committed yet."""
    found = [event.data for _, event in proven_chain(db, checkpoint, ERASURE_CHAIN, OWN_READING)]
    if with_unsigned:
        sql = "SELECT data FROM events WHERE session_id = ? AND reading = ? AND seq > ?"
        found += [data for (data,) in db.execute(sql, (ERASURE_CHAIN, OWN_READING, checkpoint.size))]
    return [trace for data in found for trace in msgspec.json.decode(data or "", type=ErasedValue).traces]


def proven_line_traces(db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str) -> list[LineTraces]:
    chain = proven_chain(db, checkpoint, LINE_TRACES + session_id, OWN_READING)
    return [msgspec.json.decode(event.data or "", type=LineTraces) for _, event in chain]


def all_erased(db: sqlite3.Connection) -> Erased:
    """What the erasure events of all sessions claim."""
    sql = "SELECT data FROM events WHERE session_id > ?1 AND session_id < ?1 || char(127)"
    return Erased(Erasure.parse(data) for (data,) in db.execute(sql, (SESSION_ERASURES,)))


def is_erased(db: sqlite3.Connection, chain: str, seq: int) -> bool:
    """Whether an erasure event covers an event of the chain. That erasure is not proved here."""
    sql = "SELECT data FROM events WHERE session_id = ? AND reading = ?"
    rows = db.execute(sql, (SESSION_ERASURES + chain.removeprefix(SOURCE_CHAIN), OWN_READING))
    return seq in _erased(tuple(data for (data,) in rows))


@lru_cache(maxsize=8)
def _erased(datas: tuple[str, ...]) -> Erased:
    try:
        return Erased(map(Erasure.parse, datas))
    except (msgspec.DecodeError, TypeError):
        return Erased([])
