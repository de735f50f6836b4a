"""Each session can be replayed whole: its chain ends where its last snapshot says."""

from collections.abc import Iterator

from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.verify import declared
from jcr_ledger.verify.report import Fault, Subject

_LAST_SNAPSHOTS = "SELECT session_id, reading, head, max(seq) FROM snapshots GROUP BY session_id, reading"
_LAST_STEPS = """
    SELECT session_id, reading, event_hash, seq FROM events
    WHERE seq IN (SELECT max(seq) FROM events WHERE reading <> ? GROUP BY session_id, reading)
"""


def check(subject: Subject) -> Iterator[Fault]:
    db = subject.db
    if not db.execute("SELECT 1 FROM events LIMIT 1").fetchone():
        yield Fault("empty_replay", "the ledger holds no events, not even its first")
    ends = {
        (session_id, reading): (head, seq) for session_id, reading, head, seq in db.execute(_LAST_STEPS, (OWN_READING,))
    }
    for session_id, reading, promised, _ in db.execute(_LAST_SNAPSHOTS):
        head, seq = ends.pop((session_id, reading), (None, None))
        if head is None and promised is not None:
            yield Fault("missing_session", "every step of the session is missing", session_id=session_id)
        elif head != promised:
            yield Fault("incomplete_session", "the session ends here, which is not where its last snapshot says", seq)
    for _, seq in ends.values():
        yield Fault("incomplete_session", "no snapshot accounts for this session's steps", seq)
    yield from declared.check(subject)
