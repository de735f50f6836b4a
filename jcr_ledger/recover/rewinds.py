"""Turns that a person took back in the client, which may have put the files back too. No call shows that."""

import sqlite3
from functools import cache
from typing import NamedTuple

from jcr_ledger.clients.registry import client_named
from jcr_ledger.recover.calls import Moment, RecordedCall

_TAKEN_BACK = """
    SELECT step.event_id, coalesce(step.timestamp, '')
    FROM summary_sessions s CROSS JOIN events step ON step.session_id = s.session_id AND step.reading = s.reading
    CROSS JOIN summary_steps marked ON marked.seq = step.seq CROSS JOIN events mark ON mark.seq = marked.removed_seq
    WHERE s.session_id = ? AND s.removed_steps AND mark.actor = 'client'
"""
_STANDING_PROMPTS = """
    SELECT coalesce(e.timestamp, '')
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    LEFT JOIN summary_steps marked ON marked.seq = e.seq
    WHERE s.session_id = ? AND s.removed_steps AND e.intent = 'prompt' AND marked.removed_seq IS NULL
"""
_NOTICES = """
    SELECT coalesce(e.timestamp, ''), e.seq
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN texts t ON t.seq = e.seq
    WHERE s.session_id = ? AND e.intent = 'notice' AND e.actor = 'client' AND t.text = ?
"""


class _Session(NamedTuple):
    # The time of each step that the client dropped, by its event.
    dropped: dict[str, str]
    standing_prompts: list[str]
    # Where the client keeps the steps, and only notes that the conversation went back.
    notices: list[Moment]


class Rewinds:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._session = db, cache(self._read)

    def took_back(self, call: RecordedCall, since: Moment, until: Moment) -> bool:
        """Whether what the call did may have been undone between these moments."""
        session = self._session(call.session_id)
        if call.event_id in session.dropped:
            # When is not recorded. It was after the last step that went with the call, and before the next prompt.
            resumed = min((time for time in session.standing_prompts if time > call.time), default="~")
            last = max(time for time in session.dropped.values() if time <= resumed)
            return since[0] < resumed and last < until[0]
        return any(max(call.moment, since) < notice < until for notice in session.notices)

    def _read(self, session_id: str) -> _Session:
        clients = self._db.execute("SELECT client FROM summary_sessions WHERE session_id = ?", (session_id,))
        texts = filter(None, (client_named(name).contents.rewind_notice for (name,) in clients.fetchall() if name))
        return _Session(
            dict(self._db.execute(_TAKEN_BACK, (session_id,))),
            [time for (time,) in self._db.execute(_STANDING_PROMPTS, (session_id,))],
            [row for text in texts for row in self._db.execute(_NOTICES, (session_id, text))],
        )
