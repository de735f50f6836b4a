"""Two facts that readers record, and release 0.1.0 did not. For its steps they are looked up in the kept line.

Nearly every recent session has one of them, so a new reading for their sake would store most of a ledger twice.
"""

import msgspec

from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import BRANCH
from jcr_ledger.record.vocabulary import LONG_CACHE_WRITES


def long_cache_writes(record: Record, usage: StoredEvent) -> int | None:
    """How many of a response's cache writes are kept for an hour."""
    if usage.data:
        stated = msgspec.json.decode(usage.data).get(LONG_CACHE_WRITES)
        # An archive can say `true`, which would be signed as that and come back from SQLite as 1.
        return stated if type(stated) is int else None
    if usage.cache_write_tokens and record.is_of_format_1(usage):
        return client_named(usage.client).pairing.long_cache_writes(record.kept_record(usage))
    return None


def branch_of(record: Record, push: StoredEvent) -> str | None:
    """The git branch that the client says the call's folder was on."""
    if record.is_of_format_1(push):
        return client_named(push.client).pairing.branch_of(record.kept_record(push))
    return next((each.value for each in record.text(push).details if each.kind == BRANCH), None)
