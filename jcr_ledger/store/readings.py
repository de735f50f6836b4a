"""An event id that was cited before its session got a new reading still names the same step."""

import sqlite3

_CITED = """
    SELECT e.session_id, e.reading, s.reading, e.source_id, e.intent, e.version, e.line, e.step_key, e.weight
    FROM events e JOIN summary_sessions s ON s.session_id = e.session_id AND s.reading <> e.reading
    WHERE e.event_id = ?
"""
_ON_LINE = """
    SELECT event_id FROM events
    WHERE session_id = ? AND reading = ? AND source_id = ? AND intent = ? AND version = ? AND line = ? ORDER BY seq
"""
_WITH_KEY = """
    SELECT event_id FROM events WHERE step_key = ? AND weight IS ? AND session_id = ? AND reading = ? AND intent = ?
    ORDER BY source_id = ? AND version = ? AND line = ? DESC, seq
"""


def current_event_id(db: sqlite3.Connection, event_id: str) -> str:
    """The step's id in the reading that the views show. Any other name, or a step that is no longer read, stays."""
    if (cited := db.execute(_CITED, (event_id,)).fetchone()) is None:
        return event_id
    session_id, old, new, source_id, intent, version, line, key, weight = cited
    if row := db.execute(_WITH_KEY, (key, weight, session_id, new, intent, source_id, version, line)).fetchone():
        return str(row[0])
    # A step with no key, or with another by now, is known by its place among those of its kind on its line.
    then, now = (
        [str(row[0]) for row in db.execute(_ON_LINE, (session_id, reading, source_id, intent, version, line))]
        for reading in (old, new)
    )
    return now[then.index(event_id)] if now and len(now) == len(then) else event_id
