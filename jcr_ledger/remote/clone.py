"""`clone`: making the ledger again from a remote, on a machine that has none."""

import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from jcr_ledger.access.last_verify import remember_verify
from jcr_ledger.access.writing import locked
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.progress import display
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote import settings
from jcr_ledger.remote.encryption import Identities
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.manifest import TEXT_NAME
from jcr_ledger.remote.pushes import checkpoint_listing, ledger_names
from jcr_ledger.remote.replica import Fetched, update_replica
from jcr_ledger.remote.settings import Remote
from jcr_ledger.remote.storage import Storage, in_parallel
from jcr_ledger.store.database import REPLICA_TABLE, explained, open_for_writing
from jcr_ledger.store.proofs import starts_with
from jcr_ledger.trust.keys import public_bytes, signing_keys
from jcr_ledger.trust.pins import Pin, PinError, read_pin, write_pin
from jcr_ledger.verify.report import Verification

_NAMED = 20


@dataclass
class Cloned:
    remote: Remote
    fetched: Fetched
    sessions: int
    # Whether this machine has the key that signed it, so that recording goes on without `trust`.
    has_key: bool
    # A pin that was here, and that the clone does not extend. It stays until `trust` gives it up.
    lost_pin: Pin | None


def clone(places: Places, address: str, name: str | None, identities: Identities, salvage: bool = False) -> Cloned:
    known = settings.remembered_at(places, address)
    storage = Storage(address, known.connection if known else None)
    name = _chosen_name(storage, name)
    with locked(places), tempfile.TemporaryDirectory(dir=places.ledger.parent, prefix=".jcr-ledger.") as scratch:
        if places.ledger.exists():
            raise LedgerError(
                f"There is a ledger at {places.ledger} already. Move it away, or clone beside it with --ledger FILE."
            )
        draft = Path(scratch, "ledger.db")
        fetched = _fetch(draft, storage, name, identities, salvage)
        pin, earlier = fetched.pin, _earlier_pin(places)
        with explained(draft), closing(open_for_writing(draft)) as db:
            db.execute(f"DROP TABLE {REPLICA_TABLE}")
            (sessions,) = db.execute("SELECT count(*) FROM summary_sessions").fetchone()
            if earlier and starts_with(db, earlier.checkpoint):
                earlier = None
        # Pinned first: stopped in between, this leaves a missing ledger, which the same command mends.
        write_pin(places, (earlier or pin).key, (earlier or pin).note, pin.absent)
        # SQLite would replay a WAL that a lost ledger left into this one.
        for suffix in ("-wal", "-shm"):
            Path(f"{places.ledger}{suffix}").unlink(missing_ok=True)
        draft.replace(places.ledger)
    if not earlier:
        remember_verify(places, Verification(utc_text(datetime.now(UTC)), is_anchored=True, events=pin.checkpoint.size))
    last = fetched.newest
    remote = Remote(address, name, last.manifest.text, storage.connection, last.number, last.digest)
    remote.events, remote.pushed_at = last.checkpoint.size, last.manifest.pushed_at
    with settings.held(places):
        settings.remember(places, remote)
    return Cloned(remote, fetched, sessions, pin.key.public in map(public_bytes, signing_keys(places.trust)), earlier)


def _chosen_name(storage: Storage, name: str | None) -> str:
    if name and checkpoint_listing(storage, name):
        return name
    folders = ledger_names(storage)
    listings = in_parallel(lambda each: bool(checkpoint_listing(storage, each)), folders)
    names = [each for each, is_ledger in zip(folders, listings, strict=True) if is_ledger]
    if not names:
        raise LedgerError(f"{storage.address} holds no ledger.")
    if len(names) == 1 and not name:
        return names[0]
    listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
    fault = f"no ledger named {name}" if name else "several ledgers"
    raise LedgerError(f"{storage.address} holds {fault}. Choose one with --name: {listed}.")


def _fetch(draft: Path, storage: Storage, name: str, identities: Identities, salvage: bool) -> Fetched:
    try:
        with display.get().bar("Cloning") as progress:
            fetched = update_replica(draft, storage, name, identities, progress, salvage).fetched
    except DamagedError as error:
        way_on = " --salvage clones all but the text that is lost." if TEXT_NAME.search(str(error)) else ""
        raise TamperedError(f"Nothing was cloned: {name} at {storage.address} is damaged: {error}.{way_on}") from None
    if identities.recipients and fetched.unread:
        recipients = ", ".join(fetched.newest.manifest.text.recipients)
        raise LedgerError(f"Nothing was cloned: the identity is not that of a recipient. The text is for {recipients}.")
    return fetched


def _earlier_pin(places: Places) -> Pin | None:
    with suppress(PinError):
        return read_pin(places)
    return None
