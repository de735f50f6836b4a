"""Noticing that the privacy key is no longer the one that the ledger was written with."""

import sqlite3

from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of
from jcr_ledger.privacy.erased import ErasedValues
from jcr_ledger.record.vocabulary import ERASURE_CHAIN, KEY_CHAIN
from jcr_ledger.trust.keys import privacy_key_id, stored_privacy_key

# The newest import names the key that it used, and `trust` the one that it accepted.
_LAST_NAMED = """
    SELECT * FROM (SELECT seq, privacy_key_id FROM snapshots WHERE purpose = 'import' ORDER BY seq DESC LIMIT 1)
    UNION ALL
    SELECT seq, json_extract(data, '$.privacy_key_id') AS id FROM events WHERE session_id = ? AND id IS NOT NULL
    ORDER BY 1 DESC LIMIT 1
"""


def is_lost(db: sqlite3.Connection, places: Places) -> bool:
    key = stored_privacy_key(places.trust)
    named = db.execute(_LAST_NAMED, (KEY_CHAIN,)).fetchone()
    return named is not None and (key is None or named[1] != privacy_key_id(key))


def cannot_know_values(places: Places) -> bool:
    """Whether the trust folder remembers erased values under a key that it no longer has."""
    if not places.erased_values.exists():
        return False
    try:
        ErasedValues.load(stored_privacy_key(places.trust) or b"", places.erased_values.read_bytes())
    except ValueError:
        return True
    return False


def cost_of_loss(db: sqlite3.Connection) -> str:
    cost = "Its privacy key is lost, so secrets get new placeholders and every transcript is read once more."
    (values,) = db.execute("SELECT count(*) FROM events WHERE session_id = ?", (ERASURE_CHAIN,)).fetchone()
    if values:
        cost += (
            f" {count_of(values, 'erased value')} can no longer be kept out:"
            " before the next import, run `jcr-ledger erase --value - --yes` for each."
        )
    return cost
