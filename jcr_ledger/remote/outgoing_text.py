"""The text segments of a push, by session: texts, kept lines and the text of derived rows. All is checked first."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import Text
from jcr_ledger.record.vocabulary import OWN_READING, SOURCE_CHAIN
from jcr_ledger.remote.manifest import TextChoice, text_folder
from jcr_ledger.remote.outgoing_record import Changes, owner_of
from jcr_ledger.remote.segments import SEGMENT_BYTES, BlockText, TextSegment
from jcr_ledger.store.absent import lacking_text, lost_by_erasing
from jcr_ledger.store.blocks import Block
from jcr_ledger.store.chunks import checked_lines
from jcr_ledger.store.content import came_with_lines, checked_snapshot, checked_text
from jcr_ledger.store.proofs import EVENT_COLUMNS, Prover

_WITH_TEXT = f"""
    SELECT {EVENT_COLUMNS}, seq FROM events
    WHERE session_id = ? AND reading = ? AND seq > ? AND text_digest NOTNULL ORDER BY seq
"""
_TIMES = "SELECT min(timestamp), max(timestamp) FROM events WHERE session_id = ?"

_Piece = tuple[int, Text] | tuple[int, bytes] | BlockText


class OutgoingText:
    """With `starts_over`, all text is sent again in the place of what the remote has."""

    def __init__(self, changes: Changes, choice: TextChoice, starts_over: bool) -> None:
        self._changes, self._db, self._choice, self._starts_over = changes, changes.db, choice, starts_over
        self._prover = Prover(changes.db, changes.checkpoint)
        self._sent_again = self._sessions_sent_again()

    def _sessions_sent_again(self) -> set[str]:
        changes = self._changes
        if self._starts_over:
            sql = "SELECT DISTINCT session_id FROM events WHERE text_digest NOTNULL"
            return {owner_of(chain) for (chain,) in self._db.execute(sql)}
        if not changes.erased:
            return set()
        # A fork's derived rows can hold text of the session that it copies, so an erasure makes them all again.
        remade = {each for each in changes.derived if all(map(changes.is_new, changes.signed_blocks(each)))}
        # So does a rebuild, which must not cost the remote any text that this ledger cannot send again.
        return changes.erased | (remade - lacking_text(self._db, remade)) | lost_by_erasing(self._db, changes.erased)

    @property
    def replaced_folders(self) -> list[str]:
        return ["text"] if self._starts_over else sorted(map(text_folder, self._sent_again))

    def segments(self) -> Iterator[TextSegment]:
        if self._choice.mode == "none":
            return
        readings: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        for chain, numbers in self._changes.chains.items():
            readings[owner_of(chain)] += [(chain, number) for number in numbers]
        for session_id in self._sent_again:
            sql = "SELECT DISTINCT session_id, reading FROM events WHERE session_id IN (?, ?)"
            readings[session_id] = self._db.execute(sql, (session_id, SOURCE_CHAIN + session_id)).fetchall()
        for session_id in sorted({*readings, *self._changes.derived}):
            yield from _cut(session_id, self._pieces(session_id, sorted(readings[session_id])))

    def _pieces(self, session_id: str, readings: list[tuple[str, int]]) -> Iterator[_Piece]:
        changes, is_again = self._changes, session_id in self._sent_again
        # Kept lines and a source's path have no time, so they go only with a session that lies wholly in the period.
        is_inside = self._choice.is_whole or self._in_period(*self._db.execute(_TIMES, (session_id,)).fetchone())
        for chain, reading in readings:
            for row in self._db.execute(_WITH_TEXT, (chain, reading, 0 if is_again else changes.since)):
                event = StoredEvent(*row)
                if is_inside or (reading != OWN_READING and self._in_period(event.timestamp, event.timestamp)):
                    yield from self._beside(event)
        for block in changes.signed_blocks(session_id):
            if block.salt and (is_again or changes.is_new(block)) and (is_inside or self._is_block_inside(block)):
                _, text = changes.blocks.split(block, changes.blocks.checked_rows(block))
                yield BlockText(block.first_seq, block.text_digest, block.salt, text)

    def _beside(self, event: StoredEvent) -> Iterator[_Piece]:
        db, seq = self._db, event.seq
        if seq <= self._changes.since:
            self._prover.prove(seq, event)
        if not (text := checked_text(db, seq, event)).salt:
            return
        yield seq, text
        if event.intent == "snapshot" and came_with_lines(checked_snapshot(db, seq, event).snapshot):
            checked_lines(db, seq, event.output_digest)
            yield seq, db.execute("SELECT data FROM chunks WHERE seq = ?", (seq,)).fetchone()[0]

    def _is_block_inside(self, block: Block) -> bool:
        sql = f"{_TIMES} AND reading = ? AND seq BETWEEN ? AND ?"
        values = block.session_id, block.reading, block.first_seq, block.last_seq
        return self._in_period(*self._db.execute(sql, values).fetchone())

    def _in_period(self, first: str | None, last: str | None) -> bool:
        since, until = self._choice.since, self._choice.until
        return first is not None and last is not None and first >= (since or "") and (not until or last < until)


def _cut(session_id: str, pieces: Iterator[_Piece]) -> Iterator[TextSegment]:
    segment, size = TextSegment(session_id), 0
    for piece in pieces:
        if isinstance(piece, BlockText):
            segment.blocks.append(piece)
        elif isinstance(piece[1], bytes):
            segment.chunks.append((piece[0], piece[1]))
        else:
            segment.texts.append((piece[0], piece[1]))
        size += len(msgspec.msgpack.encode(piece))
        if size >= SEGMENT_BYTES:
            yield segment
            segment, size = TextSegment(session_id), 0
    if size:
        yield segment
