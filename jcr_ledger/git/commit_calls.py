"""Looking up the calls that may have made a commit: by a hash, a time, a session or a subject."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jcr_ledger.derive.commit_calls import ANNOUNCED
from jcr_ledger.git.commits import as_seconds
from jcr_ledger.git.squashes import SubjectIndex

_CALL = """
    SELECT e.timestamp, CASE WHEN r.weight > 0 THEN r.timestamp END, c.seq, e.session_id, c.outcome,
      coalesce(t.text, ''), CASE WHEN length(t.text) < r.size THEN r.event_id END
    FROM summary_calls c JOIN events e ON e.seq = c.seq
    LEFT JOIN events r ON r.seq = c.result_seq LEFT JOIN texts t ON t.seq = c.result_seq
    WHERE c.seq = ? AND c.outcome <> 'denied'
"""
_NEXT_MONTH = "SELECT substr(min(started_at), 1, 7) FROM summary_commit_calls WHERE started_at >= ?"
_INPUTS = """
    SELECT c.seq, t.text FROM summary_commit_calls k CROSS JOIN summary_calls c ON c.seq = k.seq
    JOIN texts t ON t.seq = c.input_seq
    WHERE k.started_at BETWEEN :month AND :month || '~' AND k.n = 0 AND t.text IS NOT NULL
"""


class CommitCall(NamedTuple):
    started_at: str | None
    ended_at: str | None
    seq: int
    session_id: str
    outcome: str
    output: str
    # The result's event, if `output` is only the start of it.
    longer_result: str | None

    def seconds_from(self, moment: int) -> float:
        """0 if it was running then."""
        if (start := as_seconds(self.started_at)) is None:
            return float("inf")
        return max(start - moment, moment - (as_seconds(self.ended_at) or start), 0)


class RecordedCommitCalls:
    """Each is read when it is first asked for. Those that were denied are left out."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._call = db, cache(self._read)
        self.of_session = cache(lambda session_id: self._where("session_id = ? AND n = 0", session_id))
        self._subjects = cache(lambda month: SubjectIndex(db.execute(_INPUTS, {"month": month})))
        self._next_month = cache(lambda time: db.execute(_NEXT_MONTH, (time,)).fetchone()[0])

    def announcing(self, whole_hash: str) -> Iterator[tuple[CommitCall, str, str]]:
        """Each with the hash and the subject as git printed them. Only seven digits are compared."""
        for call in self._where("announced = ?", whole_hash[:7]):
            for short, subject in ANNOUNCED.findall(call.output):
                if short[:7] == whole_hash[:7]:
                    yield call, short, subject

    def running(self, since: str, until: str, started_since: str) -> list[CommitCall]:
        """At any moment between the two times, in the order in which they started."""
        calls = self._where("started_at BETWEEN ? AND ? AND last_at >= ? AND n = 0", started_since, until, since)
        return sorted((call for call in calls if (call.ended_at or _start(call)) >= since), key=_start)

    def with_subject(self, subject: str, since: str, until: str) -> list[CommitCall]:
        """Those between the two times whose input may give it."""
        seqs, month = set[int](), self._next_month(since[:7])
        while month and month <= until:
            seqs |= self._subjects(month).calls_with(subject)
            month = self._next_month(f"{month}~")
        return [call for call in map(self._call, sorted(seqs)) if call and since <= _start(call) <= until]

    def _where(self, condition: str, *values: str) -> list[CommitCall]:
        seqs = sorted(self._db.execute(f"SELECT seq FROM summary_commit_calls WHERE {condition}", values))
        return [call for (seq,) in seqs if (call := self._call(seq))]

    def _read(self, seq: int) -> CommitCall | None:
        return next(map(CommitCall._make, self._db.execute(_CALL, (seq,))), None)


def _start(call: CommitCall) -> str:
    return call.started_at or ""
