"""What is kept beside the events is what their digests cover, with nothing missing and nothing added."""

from collections.abc import Iterator
from itertools import groupby

from jcr_ledger.record.erasure import Ranges
from jcr_ledger.record.texts import Detail, Text
from jcr_ledger.store.absent import absent_ranges
from jcr_ledger.store.chunks import is_intact
from jcr_ledger.store.content import came_with_lines, read_snapshot
from jcr_ledger.store.erasures import all_erased
from jcr_ledger.verify.report import Fault, Subject

_TEXTS = """
    SELECT e.seq, e.text_digest, t.salt, t.text, t.cwd FROM events e LEFT JOIN texts t ON t.seq = e.seq
    WHERE e.text_digest IS NOT NULL AND e.seq BETWEEN ? AND ? ORDER BY e.seq
"""
_DETAILS = "SELECT seq, n, kind, label, value, line FROM details WHERE seq BETWEEN ? AND ? ORDER BY seq, n"
_SNAPSHOTS = """
    SELECT e.seq, e.input_digest, e.output_digest, t.salt, c.data
    FROM events e LEFT JOIN texts t ON t.seq = e.seq LEFT JOIN chunks c ON c.seq = e.seq
    WHERE e.intent = 'snapshot' AND e.seq BETWEEN ? AND ? ORDER BY e.seq
"""
# Each table, and what an event must have for a row to stand beside it.
_BESIDE = {
    "texts": "e.text_digest IS NOT NULL",
    "details": "e.text_digest IS NOT NULL",
    "snapshots": "e.intent = 'snapshot'",
    "chunks": "e.intent = 'snapshot'",
}


def _uncovered_rows(subject: Subject) -> Iterator[Fault]:
    for table, condition in _BESIDE.items():
        covered = f"SELECT 1 FROM events e WHERE e.seq = x.seq AND {condition}"
        sql = f"SELECT DISTINCT seq FROM {table} x WHERE seq BETWEEN ? AND ? AND NOT EXISTS ({covered})"
        for (seq,) in subject.db.execute(sql, subject.stretch):
            yield Fault("unexpected_evidence", f"{table} has a row for event number {seq}, which no event covers", seq)


def check_texts(subject: Subject) -> Iterator[Fault]:
    db, erased, absent = subject.db, all_erased(subject.db), Ranges(absent_ranges(subject.db))
    yield from _uncovered_rows(subject)
    rows = db.execute(_DETAILS, subject.stretch)
    groups = ((seq, list(group)) for seq, group in groupby(rows, key=lambda row: row[0]))
    waiting = next(groups, None)
    for seq, digest, salt, text, cwd in db.execute(_TEXTS, subject.stretch):
        while waiting and waiting[0] < seq:
            waiting = next(groups, None)
        own = waiting[1] if waiting and waiting[0] == seq else []
        if seq in erased:
            if salt is not None or own:
                yield Fault("unexpected_evidence", "the event was erased, yet it has a text", seq)
        elif salt is None:
            if own or seq not in absent:
                yield Fault("missing_evidence", "the event's text is missing", seq)
        elif (
            not isinstance(salt, bytes)
            or Text(salt, text, cwd, [Detail(*row[2:]) for row in own]).digest() != digest
            or (own and [row[1] for row in own] != list(range(len(own))))
        ):
            yield Fault("evidence_digest_mismatch", "the event's text was changed", seq)


def check_snapshots(subject: Subject) -> Iterator[Fault]:
    db, erased, absent = subject.db, all_erased(subject.db), Ranges(absent_ranges(subject.db))
    for seq, snapshot_digest, chunk_digest, salt, data in db.execute(_SNAPSHOTS, subject.stretch):
        snapshot = read_snapshot(db, seq)
        if snapshot is None:
            yield Fault("missing_evidence", "the snapshot's record is missing", seq)
        elif snapshot.digest() != snapshot_digest:
            yield Fault("evidence_digest_mismatch", "the snapshot's record was changed", seq)
        elif seq in erased or snapshot.purpose == "reread" or (salt is None and seq in absent):
            if data is not None:
                yield Fault("unexpected_evidence", "the snapshot should have no lines, yet it has some", seq)
        elif data is None:
            if came_with_lines(snapshot):
                yield Fault("missing_evidence", f"the kept lines from line {snapshot.first_line} on are missing", seq)
        elif isinstance(salt, bytes) and not is_intact(data, salt, chunk_digest):
            yield Fault(
                "evidence_digest_mismatch", f"kept lines {snapshot.first_line} to {snapshot.lines} were changed", seq
            )
