"""Making a pack of a session or an archive, and unpacking one."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from jcr_ledger.clients.call_effects import call_effects
from jcr_ledger.clients.records import as_arguments
from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.jep.exporting import Chain, chain_of, sealed
from jcr_ledger.jep.packed_secrets import packed_secrets
from jcr_ledger.jep.recording import read_into_memory
from jcr_ledger.jep_format import pack
from jcr_ledger.jep_format.archive import referred_path
from jcr_ledger.jep_format.envelope import for_pack, is_signed, signed
from jcr_ledger.jep_format.evidence import Evidence, open_pack
from jcr_ledger.jep_format.lines import Json, digest
from jcr_ledger.jep_format.members import Members, is_safe_name, size_fault, zipped
from jcr_ledger.jep_format.pack import PackedProof, PackedText
from jcr_ledger.places import Places
from jcr_ledger.privacy.policy import POLICIES, Policy, Privacy
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.record.event import Event
from jcr_ledger.record.texts import EFFECT_KINDS, Detail
from jcr_ledger.store.content import checked_text
from jcr_ledger.store.kept import Values
from jcr_ledger.store.proofs import StoredTree
from jcr_ledger.trust.keyring import Keyring
from jcr_ledger.trust.keys import Keys
from jcr_ledger.trust.notes import read_checkpoint
from jcr_ledger.trust.tree import prove_inclusion
from jcr_ledger.verify.session import OpenSession, verify_session

# The views complete a copied call with what the session that it was copied from says of it.
_BORROWS_FROM_OTHERS = """
    SELECT 1 FROM events call JOIN summary_calls c ON c.seq = call.seq JOIN events result ON result.seq = c.result_seq
    WHERE call.session_id = ?1 AND result.session_id <> ?1
"""
_lines = msgspec.json.Encoder().encode_lines

# Gives the bytes of a session's HTML replay.
PageOf = Callable[[OpenSession, Places], Iterable[bytes]]


def pack_session(
    session: OpenSession, places: Places, privacy: Privacy, keyring: Keyring, files: Sequence[Path], page_of: PageOf
) -> bytes:
    chain = chain_of(session)
    events = list(signed(sealed(session, chain, in_pack=True), keyring))
    extras = _attached(files, events)
    kept_under = _policies(session)
    redactor = Redactor(Keys.throwaway(places.trust).privacy, privacy) if "allow-raw" in kept_under else None
    if privacy.policy.text_limit:
        extras[pack.TEXTS] = _lines(list(_texts(session, chain, privacy.policy, redactor)))
        if secrets := packed_secrets(session.db, session.id):
            extras[pack.SECRETS] = secrets
    if session.check.verdict == "anchored" and (note := session.check.checkpoint):
        size, read = read_checkpoint(note).size, cache(StoredTree(session.db))
        proofs = [PackedProof(e.event_id, seq - 1, prove_inclusion(seq - 1, size, read)) for seq, e in chain]
        extras |= {pack.PROOFS: _lines(proofs), pack.CHECKPOINT: note.encode()}
    # The page shows all that the ledger has, so it must not be made from the ledger where the pack may hold less.
    if not _keeps_more_than(session, privacy.policy):
        if session.db.execute(_BORROWS_FROM_OTHERS, (session.id,)).fetchone():
            extras |= _replay_of(
                open_pack(zipped(pack.assemble(events, extras, keyring, privacy.policy.name))), places, page_of
            )
        else:
            extras[pack.REPLAY] = b"".join(page_of(session, places))
    return _zipped(pack.assemble(events, extras, keyring, privacy.policy.name))


def pack_archive(
    archive: Evidence, places: Places, privacy: Privacy, keyring: Keyring, files: Sequence[Path], page_of: PageOf
) -> bytes:
    """The events are signed anew, so that one keyring checks the whole pack. Other signatures are kept beside them."""
    events = list(signed(map(for_pack, archive.records), keyring))
    extras = _attached(files, events)
    if privacy.policy.keeps_lines:
        extras |= _replay_of(archive, places, page_of)
    if any(map(is_signed, archive.records)) and list(signed(archive.records, keyring)) != archive.records:
        extras[pack.AS_RECEIVED] = archive.content
    return _zipped(pack.assemble(events, extras, keyring, privacy.policy.name))


def _policies(session: OpenSession) -> set[str]:
    return {row[0] for row in session.db.execute("SELECT policy FROM snapshots WHERE session_id = ?", (session.id,))}


def _keeps_more_than(session: OpenSession, policy: Policy) -> bool:
    return any(POLICIES[name].text_limit > policy.text_limit for name in _policies(session))


def _replay_of(evidence: Evidence, places: Places, page_of: PageOf) -> Members:
    """A page of what the file itself holds, if that is one session."""
    with closing(read_into_memory(places, evidence, pack.ARCHIVE)) as db:
        ids = [row[0] for row in db.execute("SELECT session_id FROM sessions")]
        if len(ids) != 1:
            return {}
        return {pack.REPLAY: b"".join(page_of(OpenSession(db, ids[0], verify_session(db, None, ids[0])), places))}


def _texts(session: OpenSession, chain: Chain, policy: Policy, redactor: Redactor | None) -> Iterator[PackedText]:
    """With `redactor`, the session was kept unredacted."""
    db, values, is_cut_further = session.db, Values(session.db), _keeps_more_than(session, policy)
    for seq, event in chain:
        if event.text_digest is None or (text := checked_text(db, seq, event)).text is None:
            continue
        value = values.whole(event.event_id) if policy.keeps_lines or redactor else None
        kept = PackedText(
            event.event_id, text.text, text.cwd, text.details, text.salt, value if value != text.text else None
        )
        shown = _redacted(kept, value, redactor) if redactor else kept
        if is_cut_further:
            shown = _excerpt(shown, event, policy)
        # With the salt, a reader could confirm a guess at what was left out.
        yield kept if shown == kept else replace(shown, salt=None)


def _excerpt(packed: PackedText, event: Event, policy: Policy) -> PackedText:
    """A call's effects cannot be derived from an input that is cut, so they go with it, as they do in a ledger."""
    text, details = packed.text and policy.keep(event.intent, packed.text), packed.details
    if event.intent == "tool_call" and text != packed.text and not any(each.kind in EFFECT_KINDS for each in details):
        arguments = as_arguments(packed.text)
        effects = call_effects(event.client, event.tool_name or "", event.mcp_server, arguments, packed.cwd)
        details = [*(Detail(each.kind, each.label, each.value) for each in effects), *details]
    return replace(packed, text=text, details=details, whole=None)


def _redacted(kept: PackedText, value: str | None, redactor: Redactor) -> PackedText:
    """Only a whole value can be redacted: a secret that was cut short is no longer recognised."""
    clean = redactor.redact_text
    details = [Detail(d.kind, clean(d.label), d.value and clean(d.value), d.line) for d in kept.details]
    shown = replace(kept, cwd=kept.cwd and clean(kept.cwd), details=details)
    if value is not None and clean(value) == value:
        return shown
    return replace(shown, text=value and clean(value), whole=None)


def _attached(files: Sequence[Path], events: Sequence[Json]) -> Members:
    """A file that an event refers to goes where the event says. The rest go in evidence/."""
    if why := size_fault(len(files), sum(file.stat().st_size for file in files)):
        raise InputError(f"The pack would be too large: {why}. Leave out some --evidence files.")
    references = [each for event in events for each in event.get("evidence_refs") or () if referred_path(each)]
    members = {}
    for number, file in enumerate(files, 1):
        content = file.read_bytes()
        own_digest = digest(content)
        names = [
            str(PurePosixPath(referred_path(each) or "")) for each in references if each.get("digest") == own_digest
        ]
        plain = re.sub(r"[^\w.+=@ -]", "_", file.name)[-60:].rstrip(". ")
        for name in list(filter(is_safe_name, names)) or [f"evidence/{number:04}-{plain}"]:
            members[name] = content
    return members


def _zipped(members: Members) -> bytes:
    if why := size_fault(len(members), sum(map(len, members.values()))):
        raise InputError(f"The pack would be too large: {why}. Try --evidence-policy digest-preview.")
    return zipped(members)


def unpack(members: Members, folder: Path) -> None:
    """Write members that have been checked. The folder appears whole, or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LedgerError(f"{folder} exists and is not an empty folder. Choose another name.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".jcr-ledger."))
    try:
        for name, content in members.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).touch(0o600, exist_ok=False)
            (draft / name).write_bytes(content)
        if not folder.exists():
            draft.rename(folder)
            return
        # It may be somebody's working folder, so it is filled and not replaced.
        for entry in list(draft.iterdir()):
            shutil.move(entry, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
