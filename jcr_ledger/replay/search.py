"""Finding text in every session, newest first.

There is no index to consult, so the search scans. It goes a block of events at a time and says how
far it has come, which lets a caller show hits at once, stop, and go on later.
"""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.clients.records import as_arguments, as_json
from jcr_ledger.privacy.people import as_stored
from jcr_ledger.replay import timeline
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.spilled import spilled_output
from jcr_ledger.replay.timeline import TimelineStep
from jcr_ledger.store.kept import Values
from jcr_ledger.store.queries import ACTIVE_IN_PERIOD, ALL_TIME, NEWEST_FIRST, Period, Record

MAX_QUERY = 1000
_BLOCK = 2000
_BEFORE, _AFTER, _REASON = 70, 150, 150
_NEWEST = 1 << 62

_SESSIONS = f"SELECT session_id FROM sessions WHERE {ACTIVE_IN_PERIOD} {NEWEST_FIRST}"
_BLOCK_START = """
    SELECT e.seq FROM summary_sessions s JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    WHERE s.session_id = :session AND e.seq < :before ORDER BY e.seq DESC LIMIT 1 OFFSET :block
"""
# Copies are left out, so that a forked session does not repeat its parent's hits.
_CANDIDATES = """
    SELECT seq, event_id, input_event_id, intent, text, size > length(text), source_id, version, line FROM timeline
    WHERE session_id = :session AND seq >= :start AND seq < :before AND copied_from IS NULL
      AND (text LIKE :pattern OR (:outputs AND size > length(text)))
    ORDER BY seq DESC
"""
_CALL_OF_RESULT = """
    SELECT c.event_id FROM events r JOIN events c ON c.event_id = r.parent_event_id
    WHERE r.event_id = ? AND c.intent = 'tool_call'
"""


class Place(NamedTuple):
    """How far a search has come: all newer sessions, and this one's events from `seq` on."""

    session_id: str
    seq: int


class Hit(NamedTuple):
    place: Place
    session: Record
    step: TimelineStep
    in_output: bool
    # The text before the match, the match, and the text after it.
    snippet: tuple[str, str, str]
    prompt: TimelineStep | None
    # The prompt, with what it agreed to, on one line.
    reason: str | None


class Search:
    """Case does not matter, and nothing in `text` is a wildcard. `outputs` looks past the previews of long values."""

    def __init__(self, db: sqlite3.Connection, text: str, outputs: bool = False, period: Period = ALL_TIME) -> None:
        self._db, self._values, self._outputs = db, Values(db), outputs
        self._period, self._reasons = period, Reasons(db)
        self.text = as_stored(text)
        self._find = re.compile(re.escape(self.text), re.IGNORECASE).search
        # JSON escapes some characters and SQLite folds only ASCII, so the sieve uses the runs that neither affects.
        self._runs = re.findall(r"[A-Za-z0-9 .,:;()_-]+", self.text.lower())
        self._longest_run = max(self._runs, key=len, default="").encode()
        self._reported: set[str] = set()

    def scan(self, after: Place | None = None) -> Iterator[Hit | Place]:
        sessions = [row[0] for row in self._db.execute(_SESSIONS, self._period._asdict())]
        first = sessions.index(after.session_id) if after and after.session_id in sessions else 0
        for session_id in sessions[first:]:
            before = after.seq if after and after.session_id == session_id else _NEWEST
            self._reported.clear()
            while before:
                block = {"session": session_id, "before": before, "block": _BLOCK}
                (start,) = self._db.execute(_BLOCK_START, block).fetchone() or (0,)
                yield from self._hits(session_id, start, before)
                yield Place(session_id, start)
                before = start

    def _hits(self, session_id: str, start: int, before: int) -> Iterator[Hit]:
        block = {"session": session_id, "start": start, "before": before}
        sieve = {"pattern": f"%{'%'.join(self._runs)}%", "outputs": self._outputs}
        for seq, event_id, input_event_id, intent, text, is_cut, *source in self._db.execute(
            _CANDIDATES, block | sieve
        ):
            snippet = self._snippet(intent, text)
            if not snippet and is_cut and self._outputs:
                snippet = self._snippet(intent, spilled_output(self._db, session_id, text))
                line = self._values.line(*source)
                if not snippet and line and self._longest_run in line[1].lower():
                    snippet = self._snippet(intent, self._values.whole(input_event_id))
            if snippet and (hit := self._hit(Place(session_id, seq), event_id, intent == "tool_result", snippet)):
                yield hit

    def _snippet(self, intent: str, stored: str | None) -> tuple[str, str, str] | None:
        forms = [stored or ""]
        if intent == "tool_call":
            # The values as they were typed come first, and then the JSON, which has the names too.
            values = as_arguments(stored).values()
            forms.insert(0, " · ".join(_typed(value) for value in values))
        for text in forms:
            if match := self._find(text):
                start, end = max(0, match.start() - _BEFORE), match.end() + _AFTER
                parts = (
                    ("…" if start else "") + text[start : match.start()],
                    match[0],
                    text[match.end() : end] + ("…" if end < len(text) else ""),
                )
                before, found, after = (re.sub(r"\s+", " ", part) for part in parts)
                return before, found, after
        return None

    def _hit(self, place: Place, event_id: str, in_output: bool, snippet: tuple[str, str, str]) -> Hit | None:
        db = self._db
        call = db.execute(_CALL_OF_RESULT, (event_id,)).fetchone() if in_output else None
        step = timeline.find_step(db, call[0] if call else event_id)
        if step is None or step.event_id in self._reported or not self._period.holds(step.timestamp):
            return None
        self._reported.add(step.event_id)
        above = timeline.trail(db, place.session_id, step)
        prompt = above[0] if above and above[0].intent in timeline.PROMPTS else None
        timeline.fill(db, [step, prompt] if prompt else [step])
        nearest = step if step.intent == "tool_call" else prompt
        reason = self._reasons.line(nearest.event_id, _REASON) if nearest else None
        return Hit(place, timeline.facts_of(db, place.session_id), step, in_output, snippet, prompt, reason)


def _typed(value: object, depth: int = 4) -> str:
    if isinstance(value, list | dict) and depth:
        return " ".join(_typed(each, depth - 1) for each in (value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else as_json(value)
