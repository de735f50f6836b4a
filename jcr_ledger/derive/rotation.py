"""The rotation list: each secret once, however many sessions saw it."""

import sqlite3
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from jcr_ledger.store.queries import Record, records

_LIKELY = """
    SELECT * FROM secrets WHERE confidence = 'likely' AND dismissed_at IS NULL
      AND (:since IS NULL OR seen_at >= :since) AND (:until IS NULL OR seen_at < :until)
"""


def to_rotate(db: sqlite3.Connection, since: str | None = None, until: str | None = None) -> list[Record]:
    """The likely secrets that a session first saw in the period, and that nobody has dismissed."""
    return by_secret(records(db, _LIKELY, {"since": since, "until": until}))


def by_secret(rows: list[Record], secret_of: Callable[[Record], str] = itemgetter("placeholder")) -> list[Record]:
    """From rows of the `secrets` view, each secret's most telling one, with a count of `sessions`.

    Likely secrets come first, then doubtful and then dismissed ones, and in each group the newest.
    """
    ordered = sorted(rows, key=lambda row: (secret_of(row), _rank_within_secret(row)))
    merged = []
    for _, same in groupby(ordered, secret_of):
        first, *others = same
        merged.append({**first, "sessions": 1 + len(others)})
    merged.sort(key=lambda row: row["seen_at"] or "", reverse=True)
    return sorted(merged, key=lambda row: (row["dismissed_at"] is not None, row["confidence"] != "likely"))


def _rank_within_secret(row: Record) -> tuple[bool, bool, str]:
    return row["confidence"] != "likely", row["event_id"] is None, row["seen_at"] or "~"
