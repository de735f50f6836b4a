"""Each event is the one that its hash names."""

from collections.abc import Iterator

from jcr_ledger.record.event import Event, all_hold_their_hashes, holds_its_hash
from jcr_ledger.store.proofs import EVENT_COLUMNS
from jcr_ledger.verify.report import Fault, Subject

# Few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 128


def check(subject: Subject) -> Iterator[Fault]:
    sql = f"SELECT {EVENT_COLUMNS}, seq FROM events WHERE seq BETWEEN ? AND ? ORDER BY seq"
    cursor = subject.db.execute(sql, subject.stretch)
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        for row in () if all_hold_their_hashes(rows) else rows:
            if not holds_its_hash(Event(*row[:-1])):
                yield Fault("invalid_event_hash", "the event was changed after it was hashed", row[-1])
