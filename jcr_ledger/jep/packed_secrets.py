"""A pack's list of the secrets that were redacted from its session.

The steps do not show them all: a secret can lie in an attachment or a side file, which a pack does not hold.
"""

import sqlite3

import msgspec

from jcr_ledger.clients.records import integer, string
from jcr_ledger.jep_format.lines import read_lines
from jcr_ledger.privacy.forms import FORMS
from jcr_ledger.privacy.mentions import PLACEHOLDER
from jcr_ledger.privacy.redactor import Finding
from jcr_ledger.sources.spool_lines import note_of

_SECRETS = """
    SELECT placeholder, (SELECT min(label) FROM details WHERE kind = 'secret_form' AND value = placeholder), occurrences
    FROM secrets WHERE session_id = ? AND placeholder IS NOT NULL ORDER BY placeholder
"""
# Each occurrence becomes a line, so a small file must not be able to claim very many.
_MAX_REPEATS = 100_000


def packed_secrets(db: sqlite3.Connection, session_id: str) -> bytes:
    fields = ("placeholder", "form", "occurrences")
    rows = [dict(zip(fields, row, strict=True)) for row in db.execute(_SECRETS, (session_id,))]
    return msgspec.json.Encoder().encode_lines(rows)


def as_notes(member: bytes) -> bytes:
    """Lines from which an import records the same secrets."""
    notes, spare = [], _MAX_REPEATS
    for record in (line.record for line in read_lines(member) if line.record):
        placeholder, form = string(record.get("placeholder")), string(record.get("form"))
        if PLACEHOLDER.fullmatch(placeholder):
            repeats = max(0, min((integer(record.get("occurrences")) or 1) - 1, spare))
            spare -= repeats
            finding = Finding(placeholder[1:].partition(":")[0], placeholder, 0, form if form in FORMS else None)
            notes.append(note_of(finding) * (1 + repeats))
    return b"".join(notes)
