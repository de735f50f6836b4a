"""Which of the ledger's content is older than a given time."""

import sqlite3
from pathlib import PureWindowsPath

from jcr_ledger.clients.registry import format_named
from jcr_ledger.erase.eraser import Steps, lines_of, snapshots_of
from jcr_ledger.importer.erased_lines import time_of
from jcr_ledger.record.vocabulary import SOURCE_CHAIN
from jcr_ledger.sources.history import History
from jcr_ledger.store.content import checked_text

_BEFORE_ALL_TIME = "0"
_BEGAN_BEFORE = """
    SELECT s.session_id FROM (SELECT DISTINCT session_id FROM snapshots) s WHERE coalesce(
      (SELECT min(timestamp) FROM events WHERE session_id = s.session_id),
      (SELECT min(timestamp) FROM events WHERE session_id = :sources || s.session_id)
    ) < :before
"""


def began_before(db: sqlite3.Connection, moment: str) -> list[str]:
    """A session that states no time is as old as its first import."""
    return [row[0] for row in db.execute(_BEGAN_BEFORE, {"sources": SOURCE_CHAIN, "before": moment})]


def last_time(history: History, steps: Steps) -> str:
    """Clients go on writing after a session's last step, and some of those lines repeat its prompts."""
    times = {event.timestamp for _, event in steps}
    for each in snapshots_of(history):
        if not each.snapshot.is_document:
            lines = lines_of(history, each).split(b"\n")
            backwards = (time_of(format_named(each.snapshot.format).reader, line) for line in reversed(lines))
            times.add(next(filter(None, backwards), None))
    return max(filter(None, times), default=_BEFORE_ALL_TIME)


def recent_side_files(history: History, moment: str) -> set[str]:
    """A side file states no time. It is as old as the first line that names it, and old if none does."""
    names: dict[str, bytes] = {}
    transcripts = []
    for each in snapshots_of(history):
        if not format_named(each.snapshot.format).is_side_file:
            transcripts.append(each)
        elif path := checked_text(history.db, each.seq, each.event).text:
            name = each.snapshot.agent_id or PureWindowsPath(path).name.partition(".")[0]
            names[each.snapshot.source_id] = name.encode()
    is_recent: dict[str, bool] = {}
    for each in transcripts if names else ():
        lines = lines_of(history, each)
        for source_id, wanted in names.items():
            if (at := lines.find(wanted)) >= 0:
                line = lines[lines.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]
                if time := time_of(format_named(each.snapshot.format).reader, line):
                    is_recent[source_id] = is_recent.get(source_id, True) and time >= moment
    return {source_id for source_id, stays in is_recent.items() if stays}
