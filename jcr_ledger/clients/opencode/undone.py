"""What `/undo` deleted from a session. The calls ran all the same, and the `event` table has a copy of each change."""

import sqlite3
from collections import defaultdict

from jcr_ledger.clients.opencode.items import Stored, created, milliseconds
from jcr_ledger.clients.records import Json, obj, parse_line, string

# A type ends with its version, as in `message.removed.1`. Each range takes only an index.
_REMOVALS = """
    SELECT seq, CAST(data AS BLOB) FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.removed*' UNION ALL
    SELECT seq, CAST(data AS BLOB) FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.part.removed*'
"""
_NEWEST_FIRST = "SELECT CAST(data AS BLOB) FROM event WHERE aggregate_id = ? AND seq < ? ORDER BY seq DESC"


def deleted_from(db: sqlite3.Connection, session_id: str) -> tuple[list[Stored], dict[str, list[Stored]]]:
    """The deleted messages as they last stood, and the deleted parts by their message."""
    removals = [(seq, _event(raw)) for seq, raw in db.execute(_REMOVALS, (session_id,))]
    message_ids = {string(event.get("messageID")) for _, event in removals if "partID" not in event}
    part_ids = {string(event["partID"]) for _, event in removals if "partID" in event}
    messages: dict[str, Stored] = {}
    parts: defaultdict[str, dict[str, Stored]] = defaultdict(dict)
    unseen, began = message_ids | part_ids, float("inf")
    for (raw,) in db.execute(_NEWEST_FIRST, (session_id, max(seq for seq, _ in removals))) if removals else ():
        event = _event(raw)
        message, part = obj(event.get("info")), obj(event.get("part"))
        if (name := string(message.get("id"))) in message_ids and name not in messages:
            messages[name], began = Stored(name, message, is_deleted=True), min(began, created(message))
        elif part:
            name, owner = string(part.get("id")), string(part.get("messageID"))
            if owner in message_ids or name in part_ids:
                parts[owner].setdefault(name, Stored(name, part, is_deleted=True))
            elif not unseen and 0 < milliseconds(event.get("time")) < began:
                break
        unseen.discard(name)
    return list(messages.values()), defaultdict(list, {owner: list(each.values()) for owner, each in parts.items()})


def _event(raw: bytes | None) -> Json:
    return next(iter(parse_line(raw or b"").records), {})
