"""Recognising a source that was named under older redaction rules.

A source with no id of its own is named by a digest of its opening records, redacted. Better rules change that digest,
and the source would be imported a second time. The keyed marks of its original lines do not change.
"""

import sqlite3
from dataclasses import replace

from jcr_ledger import privacy
from jcr_ledger.sources.file_cache import CachedFile
from jcr_ledger.sources.fingerprints import Marker, length_of, split_marks
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.inputs import READ_ERRORS, Input

_OPENINGS = """
SELECT source_id, session_id, agent_id, privacy_key_id, marks FROM snapshots
WHERE format = ? AND redactor_version < ? AND first_line = 1 AND length(marks) ORDER BY seq
"""


def as_first_named(
    db: sqlite3.Connection, source: Source, file: Input, seen: CachedFile | None, marker: Marker
) -> Source:
    """The source under the name that the ledger knows it by, if that is another."""
    if (
        not source.identity.guessed
        or db.execute("SELECT 1 FROM snapshots WHERE source_id = ?", (source.id,)).fetchone()
    ):
        return source
    for source_id, session, agent, key_id, marks in db.execute(_OPENINGS, (source.format, privacy.VERSION)):
        lines = split_marks(marks)
        if seen and seen.source_id == source_id:
            # In its old place it may have been rewritten since. Under a lost key, the place is all there is.
            is_same = key_id != marker.key_id or _starts_with(file, lines[:1], marker)
        else:
            is_same = key_id == marker.key_id and _starts_with(file, lines, marker)
        if is_same:
            identity = source.identity._replace(session=session, agent=agent, guessed=False)
            return replace(source, identity=identity, known_id=source_id)
    return source


def _starts_with(file: Input, marks: list[bytes], marker: Marker) -> bool:
    """Whether the file has these lines, as far as it goes."""
    try:
        with file.open() as stream:
            lines = ((stream.read(length_of(mark)), mark) for mark in marks)
            return all(not line or marker.line(line) == mark for line, mark in lines)
    except READ_ERRORS as error:
        raise file.failure(error) from None
