"""Importing archives, packs and session files. Nothing of one is stored until all of it has been verified."""

import io
import re
import sqlite3
from collections import defaultdict
from contextlib import ExitStack, closing
from typing import NamedTuple

from jcr_ledger.access.writing import in_memory
from jcr_ledger.clients.jep.archive_reader import TEXT
from jcr_ledger.clients.reader import Identity, digest_of
from jcr_ledger.errors import InputError
from jcr_ledger.importer.intake import Intake
from jcr_ledger.importer.report import Report
from jcr_ledger.jep.files import read_evidence
from jcr_ledger.jep.packed_secrets import as_notes
from jcr_ledger.jep_format import pack
from jcr_ledger.jep_format.envelope import ours, seal_of
from jcr_ledger.jep_format.evidence import Evidence, check
from jcr_ledger.jep_format.lines import Line, canonical, read_lines
from jcr_ledger.places import Places
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.sources.discovery import Candidate
from jcr_ledger.sources.file_cache import FileCache
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.inputs import Input, Spool
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.sources.spool_lines import NOTED
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.keyring import Keyring
from jcr_ledger.trust.keys import public_bytes

_PARTS_AT_ONCE = 100
_FORMATS = {"session": "jep-session", "declared archive": "jep-runtime", "declared event": "jep-runtime"}
# The text of these is in the lines that are read.
_NOT_KEPT = (pack.TEXTS, pack.SECRETS, pack.REPLAY, pack.ARCHIVE)


class _Part(NamedTuple):
    label: str
    content: bytes
    source: Source


def import_evidence(writer: Writer, privacy: Privacy, file: Input, keyring: Keyring | None, report: Report) -> None:
    if (evidence := read_evidence(file)) is None:
        raise InputError(f"{file.label}: it changed while it was being read")
    is_vouched_for = False
    if evidence.kind != "session":
        own = Keyring.of_ledger(map(public_bytes, (writer.keys.signing, *writer.keys.retired)))
        found = check(evidence, keyring, own, ["chain"])
        if not found.is_intact:
            report.refused.append(f"{file.label} fails verification, and was not imported: {found.problems()[0]}")
            return
        is_vouched_for = (keyring is not None or found.status("signature") == "passed") and not found.uncovered
    if _came_from(writer.db, evidence):
        report.files["unchanged"] += 1
        return
    _record(writer, privacy, evidence, str(file.path or file.label), report)
    if not is_vouched_for:
        report.unsigned.append(file.label)


def read_into_memory(places: Places, evidence: Evidence, label: str) -> sqlite3.Connection:
    """A ledger that leaves no trace, for showing a file whatever its verdict."""
    writer = in_memory(places)
    _record(writer, Privacy(patterns=load_privacy(places.config).patterns), evidence, label, Report())
    return writer.db


def _came_from(db: sqlite3.Connection, evidence: Evidence) -> bool:
    """Whether the file is an export of events that this very ledger holds."""
    events = [event for event in evidence.records if seal_of(event) is None]
    sql = "SELECT 1 FROM events WHERE event_id = ? AND event_hash = ?"
    return all(ours(each) and db.execute(sql, (each["event_id"], each["event_hash"])).fetchone() for each in events)


def _record(writer: Writer, privacy: Privacy, evidence: Evidence, label: str, report: Report) -> None:
    """Each session of the file becomes a source, redacted and kept like any other."""
    sessions: defaultdict[str, list[Line]] = defaultdict(list)
    for line in evidence.lines:
        if line.record:
            sessions[str(line.record.get("session_id"))].append(line)
    parts = Report()
    intake = Intake(writer, privacy, FileCache(writer.db, Marker(writer.keys.privacy)), parts)
    for turn in _turns(writer.db, privacy, evidence, label, sessions):
        # Each part is an open file until it has been read.
        for some in (turn[at : at + _PARTS_AT_ONCE] for at in range(0, len(turn), _PARTS_AT_ONCE)):
            with ExitStack() as stack:
                spools = [stack.enter_context(closing(Spool(io.BytesIO(part.content)))) for part in some]
                due = [Candidate(Input(p.label, spool), source=p.source) for p, spool in zip(some, spools, strict=True)]
                intake.take_in(due, None, None, lambda done, total: None)
    report.files[next((change for change in ("first", "appended", "unknown") if parts.files[change]), "unchanged")] += 1
    report.events, report.bytes_read = report.events + parts.events, report.bytes_read + parts.bytes_read
    report.sessions |= parts.sessions
    report.damaged += parts.damaged
    report.unknown += parts.unknown
    report.errors += parts.errors


def session_name(name: str, privacy: Privacy) -> str:
    """A session's id can never be erased, so it is redacted, and holds only plain characters."""
    redacted = Redactor(None, Privacy(patterns=privacy.patterns)).redact_text(name)
    plain = re.sub(r"[^\w.@+=-]", "-", redacted, flags=re.ASCII)[:100]
    return name if name and plain == name else f"{plain or 'session'}-{digest_of(redacted)[:8]}"


def _source(db: sqlite3.Connection, privacy: Privacy, evidence: Evidence, name: str, first: Line) -> Source:
    """A chain is known by its opening. If another has its session's id, the opening is added to that."""
    opening = [(first.record or {}).get(field) for field in ("event_id", "nonce", "timestamp", "user_prompt")]
    segment = digest_of(Redactor(None, Privacy()).redact(canonical(opening))[0])
    session = session_name(name, privacy)
    as_document = evidence.kind == "session" or b"\n" in first.raw.strip()
    source = Source(_FORMATS.get(evidence.kind, "jep-archive"), Identity(session, None, segment, True), as_document)
    sources = {row[0] for row in db.execute("SELECT source_id FROM snapshots WHERE session_id = ?", (session,))}
    if sources and source.id not in sources:
        return Source(source.format, source.identity._replace(session=f"{session}-{segment[:8]}"), as_document)
    return source


def _turns(
    db: sqlite3.Connection, privacy: Privacy, evidence: Evidence, label: str, sessions: dict[str, list[Line]]
) -> tuple[list[_Part], ...]:
    """What is read, a pack's other members, and last its archive, which `export --format transcript` then gives."""
    texts = {line.record["event_id"]: line.record for line in _text_lines(evidence) if line.record}
    read, archives = [], []
    for name, lines in sessions.items():
        source, original = _source(db, privacy, evidence, name, lines[0]), b"".join(each.raw + b"\n" for each in lines)
        events = (line.record or {} for line in lines)
        joined = (canonical({**event, TEXT: texts.get(event.get("event_id"), {})}) + b"\n" for event in events)
        read.append(_Part(label, b"".join(joined) if texts else original, source))
        if evidence.members:
            archives.append(_member(read[-1], pack.ARCHIVE, original))
    kept = [(name, content) for name, content in evidence.members.items() if name not in _NOT_KEPT]
    members = [_member(first, name, content) for first in read[:1] for name, content in kept]
    if read and (notes := as_notes(_vouched_for(evidence, pack.SECRETS))):
        # Named for its content, so that a later pack's longer list is no rewrite of this one.
        identity = Identity(read[0].source.identity.session, None, NOTED + digest_of(notes))
        members.append(_Part(f"{label}/{pack.SECRETS}", notes, Source("jep-original", identity)))
    return read, members, archives


def _member(beside: _Part, name: str, content: bytes) -> _Part:
    identity = Identity(beside.source.identity.session, None, digest_of(beside.source.id, name), guessed=True)
    is_binary = b"\0" in content
    return _Part(f"{beside.label}/{name}", content, Source("jep-original", identity, is_binary, is_media=is_binary))


def _vouched_for(evidence: Evidence, name: str) -> bytes:
    """Only a pack with a signed manifest vouches for our members. In any other, a file of that name is just a file."""
    return evidence.members.get(name, b"") if pack.MANIFEST_SIGNATURE in evidence.members else b""


def _text_lines(evidence: Evidence) -> list[Line]:
    lines = read_lines(_vouched_for(evidence, pack.TEXTS))
    return [line for line in lines if line.record and isinstance(line.record.get("event_id"), str)]
