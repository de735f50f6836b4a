"""Opening a ledger for its views."""

from jcr_ledger.store.database import open_for_reading, reading

__all__ = ["open_for_reading", "reading"]
