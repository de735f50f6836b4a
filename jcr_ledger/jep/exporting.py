"""A session as an archive: its events as the ledger hashed them, then a seal, each line signed."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from jcr_ledger.errors import LedgerError
from jcr_ledger.jep.signer import signing_keyring
from jcr_ledger.jep_format.envelope import SEAL, as_lines, signed
from jcr_ledger.jep_format.lines import Json
from jcr_ledger.places import Places
from jcr_ledger.record.event import Event, canonical_bytes, canonical_json, seal, utc_text
from jcr_ledger.store.proofs import proven_chain
from jcr_ledger.trust.notes import read_checkpoint
from jcr_ledger.verify.session import OpenSession

Chain = list[tuple[int, Event]]


def export(session: OpenSession, places: Places) -> Iterator[bytes]:
    return as_lines(signed(sealed(session, chain_of(session), in_pack=False), signing_keyring(places)))


def chain_of(session: OpenSession) -> Chain:
    """The session's present reading. A transcript that was read into memory needs no pin, and a ledger does."""
    is_stored = session.db.execute("PRAGMA database_list").fetchone()[2]
    if not session.check.checkpoint or (is_stored and session.check.verdict != "anchored"):
        raise LedgerError(
            "Nothing on this machine vouches for this ledger, so it is not signed. Run `jcr-ledger trust`."
        )
    (reading,) = session.db.execute(
        "SELECT reading FROM summary_sessions WHERE session_id = ?", (session.id,)
    ).fetchone()
    return list(proven_chain(session.db, read_checkpoint(session.check.checkpoint), session.id, reading))


def sealed(session: OpenSession, chain: Chain, in_pack: bool) -> Iterator[Json]:
    """The seal is not in the ledger. It says how long the chain was, and at which checkpoint."""
    last, note = chain[-1][1], session.check.checkpoint if session.check.verdict == "anchored" else None
    data = {"events": len(chain), "checkpoint": note and read_checkpoint(note).text(), "in_pack": in_pack}
    end = Event(f"{last.event_id}-{SEAL}", session.id, last.reading, "V", SEAL, "ledger", utc_text(datetime.now(UTC)))
    end.data = canonical_json(data)
    seal(end, last.event_hash)
    for event in (*(event for _, event in chain), end):
        yield json.loads(canonical_bytes(event, event.event_hash))
