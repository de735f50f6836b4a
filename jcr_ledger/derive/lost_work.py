"""The command that gets back what a call destroyed."""

import shlex
import sqlite3

from jcr_ledger.derive.incidents import Incident
from jcr_ledger.effects.paths import is_windows, lies_in, parents

_DESTROYING = ("recursive_delete", "data_loss", "hard_reset", "discarded_work")
_EFFECTS = """
    SELECT d.kind, d.label, d.value, d.folder, e.seq, coalesce(e.call_id, e.event_id)
    FROM events e JOIN summary_calls c ON c.seq = e.seq JOIN summary_effects d ON d.seq = e.seq
    WHERE e.event_id = ? AND c.outcome <> 'denied' AND d.value IS NOT NULL
"""
_EARLIER = """
    SELECT 1 FROM summary_effects
    WHERE kind = 'file' AND value >= :low AND value < :high AND +seq < :seq AND label NOT IN ('delete', 'move_from')
    UNION ALL SELECT 1 FROM summary_reads WHERE path >= :low AND path < :high AND +seq < :seq LIMIT 1
"""


def with_recover(db: sqlite3.Connection, incident: Incident) -> Incident:
    return (
        incident._replace(recover=recover_command(db, incident.event_id)) if incident.risk in _DESTROYING else incident
    )


def recover_command(db: sqlite3.Connection, event_id: str) -> str | None:
    """None if the call destroyed nothing, or nothing that an earlier call wrote or read."""
    effects = db.execute(_EFFECTS, (event_id,)).fetchall()
    folders = [folder for kind, label, _, folder, *_ in effects if kind == "risk" and label in _DESTROYING]
    changed = [(label, value) for kind, label, value, *_ in effects if kind == "file"]
    # A glob stands for its folder. What git discards, it may not name.
    lost = [_without_glob(path) for label, path in changed if label == "delete" or (folders and label != "create")]
    places = [path for path in lost or filter(None, folders) if _touched_before(db, path, effects[0][4])]
    if not places:
        return None
    shared = [each for each in (*parents(places[0]), places[0]) if all(lies_in(path, each) for path in places)]
    return shlex.join(["jcr-ledger", "recover", (shared or places)[-1], "--before", effects[0][5], "-o", "recovered"])


def _without_glob(path: str) -> str:
    return [each for each in (path[:1], *parents(path), path) if "*" not in each][-1] if path[0] != "*" else path


def _touched_before(db: sqlite3.Connection, path: str, seq: int) -> bool:
    """Whether an earlier call wrote or read this file, or one below this folder."""
    slash = "\\" if is_windows(path) else "/"
    ranges = (path, path + "\1"), (path + slash, path + chr(ord(slash) + 1))
    return any(db.execute(_EARLIER, {"low": low, "high": high, "seq": seq}).fetchone() for low, high in ranges)
