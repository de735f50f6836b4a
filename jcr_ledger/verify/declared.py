"""Declared events in the ledger still obey the rules that they were written or imported under."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from jcr_ledger.errors import TamperedError
from jcr_ledger.jep_format.authority import Authority
from jcr_ledger.jep_format.declared import Declared
from jcr_ledger.jep_format.declared_archive import MOCK_WARNING
from jcr_ledger.jep_format.identity import MOCK, Identities
from jcr_ledger.record.erasure import SESSION_ERASURES
from jcr_ledger.store.chunks import kept_chunks
from jcr_ledger.trust.keyring import Keyring
from jcr_ledger.verify.report import Fault, Subject

_SOURCES = """
    SELECT DISTINCT session_id, source_id, version, format,
      EXISTS (SELECT 1 FROM events WHERE session_id = ? || s.session_id)
    FROM snapshots s WHERE format IN ('declared', 'jep-runtime')
"""
_STEP = "SELECT max(seq) FROM events WHERE session_id = ? AND source_id = ? AND line = ?"


class _Kept(NamedTuple):
    """`events` is None where erasure, the evidence policy or redaction left too little to apply the rules to."""

    session_id: str
    source_id: str
    was_written_here: bool
    events: list[Declared] | None

    def fault(self, db: sqlite3.Connection, line: int, code: str, detail: str) -> Fault:
        (seq,) = db.execute(_STEP, (self.session_id, self.source_id, line)).fetchone()
        return Fault(code, detail, seq, self.session_id)


def _is_intact(event: Declared) -> bool:
    return event.event_hash == event.own_hash()


def _kept(db: sqlite3.Connection) -> Iterator[_Kept]:
    for session_id, source_id, version, format_name, erased in db.execute(_SOURCES, (SESSION_ERASURES,)).fetchall():
        try:
            lines = b"".join(chunk.lines for chunk in kept_chunks(db, source_id, version))
            events = msgspec.json.Decoder(Declared).decode_lines(lines)
        except (TamperedError, msgspec.DecodeError):
            events = []  # The evidence layer reports lines that were changed.
        # What we write is checked as it is stored. An imported event was checked before it was redacted.
        was_written_here = format_name == "declared"
        is_whole = events and not erased and (was_written_here or all(map(_is_intact, events)))
        yield _Kept(session_id, source_id, was_written_here, events if is_whole else None)


def check(subject: Subject) -> Iterator[Fault]:
    for kept in _kept(subject.db):
        authority = Authority()
        for line, event in enumerate(kept.events or (), 1):
            for fault in (*authority.faults(event), *(authority.overreach(event) if kept.was_written_here else ())):
                yield kept.fault(subject.db, line, fault.code, fault.detail)
            authority.add(event)


def check_identities(db: sqlite3.Connection, keyring: Keyring | None) -> tuple[list[Fault], list[str]]:
    """Faults and warnings. Each identity held when it was written, so one that cannot be checked now is no fault."""
    faults, profiles, unchecked_sessions, unchecked = [], set(), set(), 0
    sources = list(_kept(db))
    identities = Identities(keyring) if sources else None
    for kept in sources:
        if kept.events is None:
            unchecked_sessions.add(kept.session_id)
        for line, event in enumerate(kept.events or (), 1):
            profiles.add(event.profile)
            if not identities or not identities.can_check(event.profile) or not _is_intact(event):
                unchecked += event.profile != MOCK
            elif fault := identities.fault(event):
                faults.append(kept.fault(db, line, fault.code, fault.detail))
    warnings = [MOCK_WARNING] if MOCK in profiles else []
    if unchecked:
        why = "that needs its adapter, for ed25519 a --keyring, and an event that redaction left whole"
        warnings.append(f"The identity of {unchecked:,} declared event(s) was not checked: {why}")
    if unchecked_sessions:
        names = ", ".join(sorted(unchecked_sessions))
        warnings.append(f"Too little is kept to check the delegation rules again for: {names}")
    return faults, warnings
