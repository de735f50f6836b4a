"""Each event is the one that its hash names."""

from collections.abc import Iterator

from jcr_ledger.record.event import Event, holds_its_hash
from jcr_ledger.store.proofs import EVENT_COLUMNS
from jcr_ledger.verify.report import Fault, Subject


def check(subject: Subject) -> Iterator[Fault]:
    for row in subject.db.execute(f"SELECT {EVENT_COLUMNS}, seq FROM events ORDER BY seq"):
        if not holds_its_hash(Event(*row[:-1])):
            yield Fault("invalid_event_hash", "the event was changed after it was hashed", row[-1])
