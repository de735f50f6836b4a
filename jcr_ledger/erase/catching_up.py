"""Bringing stored text up to today's redaction. Every import asks, so this loads little until there is work."""

import time
from collections.abc import Sequence

import msgspec

from jcr_ledger import privacy
from jcr_ledger.erase.scrubbing import commit_erasure, is_scrub_due, try_to_scrub
from jcr_ledger.importer.report import Report
from jcr_ledger.places import Places
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.progress import Progress, display
from jcr_ledger.record.erasure import PATTERNS, REDACTIONS
from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.store.proofs import proven_event
from jcr_ledger.store.writer import Writer

COMMIT_SECONDS = 2.0

_SEEN_BY_OLDER_REDACTORS = """
    SELECT DISTINCT session_id FROM snapshots
    WHERE redactor_version < ? AND policy <> 'allow-raw' AND session_id > ? ORDER BY 1
"""


class _Reached(msgspec.Struct, omit_defaults=True):
    """Sessions are taken in the order of their ids. Once all are done there is no `last_session`."""

    redactor_version: int
    last_session: str | None = None


class _Patterns(msgspec.Struct):
    digests: list[str]


def _newest(writer: Writer, chain: str) -> str | None:
    found = proven_event(writer.db, writer.checkpoint, "session_id = ? AND reading = ?", chain, OWN_READING)
    return found[1].data if found else None


def _record(writer: Writer, chain: str, data: msgspec.Struct) -> None:
    writer.append_own(chain, "redaction", "ledger", msgspec.to_builtins(data))


def catch_up(writer: Writer, places: Places, report: Report, on_session: Progress = lambda done, total: None) -> None:
    """Take out of stored text what this release's redactor finds and an earlier one missed. It is done once."""
    if due := _sessions_due(writer):
        with display.get().bar("Redacting earlier sessions") as progress:
            report.redacted_again, report.secrets_found = _redact(writer, places, due, (progress, on_session))
    # A failure must not stop the import, or a full disk would end all recording.
    report.unscrubbed = try_to_scrub(writer.db, places) if is_scrub_due(places) else None


def _sessions_due(writer: Writer) -> list[str]:
    data = _newest(writer, REDACTIONS)
    reached = msgspec.json.decode(data, type=_Reached) if data else _Reached(0)
    after = reached.last_session if reached.redactor_version >= privacy.VERSION else ""
    if after is None:
        return []
    return [row[0] for row in writer.db.execute(_SEEN_BY_OLDER_REDACTORS, (privacy.VERSION, after))]


def _redact(writer: Writer, places: Places, due: list[str], listeners: Sequence[Progress]) -> tuple[list[str], int]:
    """Return the sessions that changed, and how many secrets were found."""
    from jcr_ledger.erase.eraser import Eraser
    from jcr_ledger.erase.redaction import Redaction
    from jcr_ledger.sources.sanitiser import Sanitiser

    eraser = Eraser(writer, "redactor")
    redaction = Redaction(Sanitiser.for_writer(writer, Privacy()), older_than=privacy.VERSION)
    next_commit = time.monotonic() + COMMIT_SECONDS
    for number, session_id in enumerate(due, 1):
        for tell in listeners:
            tell(number, len(due))
        # This release's readers may give other steps, so a difference in them is no fault here.
        redaction.apply(eraser, session_id)
        if number == len(due) or time.monotonic() > next_commit:
            _record(writer, REDACTIONS, _Reached(privacy.VERSION, session_id if number < len(due) else None))
            if eraser.erasures.kinds:
                commit_erasure(writer, places)
            else:
                writer.commit()
            next_commit = time.monotonic() + COMMIT_SECONDS
    return list(eraser.erasures.kinds), len(eraser.erasures.secrets)


def has_new_patterns(writer: Writer, chosen: Privacy) -> bool:
    """Whether the user has added a pattern that stored text never went through. Each is new only once."""
    mark = Marker(writer.keys.privacy).text
    digests = {mark(pattern) for _, pattern in chosen.patterns}
    if not digests:
        return False
    data = _newest(writer, PATTERNS)
    known = set(msgspec.json.decode(data, type=_Patterns).digests) if data else set()
    if digests <= known:
        return False
    _record(writer, PATTERNS, _Patterns(sorted(known | digests)))
    writer.commit()
    return writer.db.execute("SELECT 1 FROM snapshots LIMIT 1").fetchone() is not None
