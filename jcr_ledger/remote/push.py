"""`push`: bringing a remote up to date, if the ledger extends what it holds."""

import re
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from jcr_ledger.access.writing import writing
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote import settings
from jcr_ledger.remote.errors import DamagedError, UnreachableError
from jcr_ledger.remote.manifest import Push, checkpoint_name
from jcr_ledger.remote.outgoing_record import Changes
from jcr_ledger.remote.pushes import (
    check_follows,
    checkpoint_listing,
    count_pushes,
    live_segments,
    read_push,
    read_pushes,
)
from jcr_ledger.remote.sending import Sender
from jcr_ledger.remote.settings import Remote
from jcr_ledger.remote.storage import Storage, in_parallel
from jcr_ledger.store.absent import lacks_text
from jcr_ledger.store.database import reading
from jcr_ledger.store.key_events import key_events
from jcr_ledger.store.proofs import StoredTree, newest_checkpoint
from jcr_ledger.trust.notes import Checkpoint
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.trust.tree import Frontier

_TRIES = 3


@dataclass
class Pushed:
    remote: Remote
    new_events: int = 0
    sessions_with_text: int = 0
    objects: int = 0
    bytes: int = 0
    # Text segments that an erasure or a change of choices replaced.
    deleted: int = 0
    keeps_versions: bool = False


def default_name(places: Places) -> str:
    """The machine's name, which may be a common one, and the start of the ledger's random origin."""
    host = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().partition(".")[0].lower()).strip("-")[:40]
    pin = read_pin(places)
    return f"{host or 'ledger'}-{pin.checkpoint.origin.rpartition('/')[2][:6] if pin else ''}"


def push_remembered(places: Places) -> list[Pushed]:
    """To every remote. One that fails does not hold up the rest: its `remote.error` says why."""
    results = []
    for remote in settings.remembered(places):
        try:
            results.append(push(places, remote))
        except LedgerError as error:
            remote.error = str(error)
            results.append(Pushed(remote))
    return results


def push(places: Places, remote: Remote, is_chosen: bool = False, dry_run: bool = False) -> Pushed:
    """`is_chosen` says that the user has just given the choices, and so means this remote as it now is."""
    if dry_run:
        with _ledger(places, dry_run=True) as ledger:
            is_there = remote.address.startswith("s3://") or Path(remote.address).exists()
            storage = Storage(remote.address, remote.connection) if is_there else None
            return _Pusher(storage, remote, ledger, is_chosen).send(dry_run=True)
    with settings.held(places):
        # Another push may have run, or the user have changed their mind, while this one waited.
        known = settings.remembered_at(places, remote.address)
        if not is_chosen:
            if known is None:
                return Pushed(remote)
            remote = known
        elif known and known.name == remote.name:
            remote.number, remote.digest, remote.cleared = known.number, known.digest, known.cleared
        try:
            return _push_held(places, remote, is_chosen)
        except LedgerError as error:
            if known := settings.remembered_at(places, remote.address):
                known.error = str(error)
                settings.remember(places, known)
            raise


def _push_held(places: Places, remote: Remote, is_chosen: bool) -> Pushed:
    with _ledger(places) as ledger:
        if is_chosen and not remote.address.startswith("s3://"):
            # Never later: a folder that is gone may be a disk that is not mounted.
            Path(remote.address).mkdir(parents=True, exist_ok=True)
        storage = Storage(remote.address, remote.connection)
        remote.connection = storage.connection
        pusher = _Pusher(storage, remote, ledger, is_chosen)
        # From here a push that is stopped is taken up by the next, also by one that names no remote.
        settings.remember(places, remote)
        pushed = pusher.send()
    remote.pushed_at, remote.error = utc_text(datetime.now(UTC)), None
    settings.remember(places, remote)
    if remote.cleared < remote.number:
        pushed.deleted = _delete_replaced(storage, remote, pusher.pushes)
        remote.cleared = remote.number
        settings.remember(places, remote)
    pushed.keeps_versions = storage.keeps_versions
    return pushed


@dataclass
class _Ledger:
    db: sqlite3.Connection
    checkpoint: Checkpoint
    key: Ed25519PrivateKey


@contextmanager
def _ledger(places: Places, dry_run: bool = False) -> Iterator[_Ledger]:
    """One state of the ledger, which has passed a writer's checks. Recording goes on while it is being sent."""
    pin = read_pin(places)
    if not pin and not places.ledger.exists():
        raise LedgerError(f"There is no ledger at {places.ledger}. Run `jcr-ledger import` to make one.")
    with ExitStack() as stack:
        if dry_run and pin:
            db = stack.enter_context(reading(places.ledger))
            ledger = _Ledger(db, newest_checkpoint(db, pin), Ed25519PrivateKey.generate())
        else:
            with writing(places) as writer:
                ledger = _Ledger(stack.enter_context(reading(places.ledger)), writer.checkpoint, writer.keys.signing)
        yield ledger


class _Pusher:
    def __init__(self, storage: Storage | None, remote: Remote, ledger: _Ledger, is_chosen: bool) -> None:
        self._storage, self._remote, self._ledger = storage, remote, ledger
        # The remote's pushes, from the last that left nothing to delete.
        self.pushes: list[Push] = []
        if storage:
            try:
                self._read_known(storage, is_chosen)
                self._read_later(storage)
            except DamagedError as error:
                raise TamperedError(
                    f"Refusing to push: {remote.name} at {remote.address} is damaged: {error}.\n{self._way_on()}"
                ) from None

    def _read_known(self, storage: Storage, is_chosen: bool) -> None:
        remote = self._remote
        last = read_push(storage, remote.name, remote.number) if remote.number else None
        if last and last.digest == remote.digest:
            self.pushes = [*read_pushes(storage, remote.name, remote.cleared + 1, remote.number - 1), last]
            return
        if remote.number and not is_chosen:
            raise DamagedError("rollback", f"it no longer holds push {remote.number}, which this machine made")
        remote.number, remote.digest, remote.cleared = 0, "", 0
        self.pushes = read_pushes(storage, remote.name, 1, count_pushes(checkpoint_listing(storage, remote.name)))

    def _read_later(self, storage: Storage) -> None:
        while later := read_push(storage, self._remote.name, self.pushes[-1].number + 1 if self.pushes else 1):
            if self.pushes:
                check_follows(self.pushes[-1], later)
            self.pushes.append(later)
        if self.pushes:
            self._check_extends(self.pushes[-1])

    def _check_extends(self, last: Push) -> None:
        db, own, held = self._ledger.db, self._ledger.checkpoint, last.checkpoint
        where = f"{self._remote.name} at {self._remote.address}"
        if held.origin != own.origin:
            raise TamperedError(
                f"Refusing to push: {where} is another ledger.\n"
                "If that is as it should be, give this one a name of its own with --name."
            )
        signer = next((each.key for each in reversed(key_events(db)) if each.seq <= held.size), None)
        if held.size > own.size or Frontier.load(held.size, StoredTree(db)).root() != held.root or signer != last.key:
            raise TamperedError(
                f"Refusing to push: the ledger's {own.size:,} events do not extend the {held.size:,} that {where} "
                f"holds. It was restored, rolled back or forged, or another machine pushes under that name.\n"
                f"To get the remote's history back, move the ledger away and run `jcr-ledger clone`. {self._way_on()}"
            )

    def _way_on(self) -> str:
        return f"To go on from this ledger, run `jcr-ledger push {self._remote.address} --name NEW-NAME`."

    def send(self, dry_run: bool = False) -> Pushed:
        remote, (db, checkpoint) = self._remote, (self._ledger.db, self._ledger.checkpoint)
        for _ in range(_TRIES):
            last = self.pushes[-1] if self.pushes else None
            since = last.checkpoint.size if last else 0
            if last and last.manifest.text != remote.text and remote.text.mode != "none" and lacks_text(db):
                raise LedgerError(
                    "This ledger was cloned without all of its text, so it cannot send that text again with other "
                    "choices. Clone it with --identity first, or push under another --name."
                )
            if last and since == checkpoint.size and last.manifest.text == remote.text:
                self._note(last)
                return Pushed(remote)
            sender = Sender(
                None if dry_run else self._storage, remote.name, remote.text, Changes(db, checkpoint, since)
            )
            try:
                made = sender.send(last, self._ledger.key)
            except TamperedError as error:
                raise TamperedError(
                    f"Refusing to push: {error}. Run `jcr-ledger verify` to see what changed."
                ) from None
            if dry_run or self._create(made):
                self._note(made)
                segments = made.manifest.segments
                size = len(made.note) + sum(each.size for each in segments)
                return Pushed(remote, checkpoint.size - since, len(sender.sessions_with_text), len(segments) + 1, size)
        raise UnreachableError(f"{remote.address}: other pushes under the name {remote.name} keep coming first.")

    def _create(self, made: Push) -> bool:
        """Only one of two pushes gets the number. A request that was sent twice finds its own checkpoint there."""
        assert self._storage
        if self._storage.create(f"{self._remote.name}/{checkpoint_name(made.number)}", made.note.encode()):
            self.pushes.append(made)
        else:
            self._read_later(self._storage)
        return made in self.pushes

    def _note(self, last: Push) -> None:
        self._remote.number, self._remote.digest, self._remote.events = last.number, last.digest, last.checkpoint.size


def _delete_replaced(storage: Storage, remote: Remote, pushes: list[Push]) -> int:
    """This goes by the listing, and so also takes what stopped pushes left in those folders."""
    pushes = [each for each in pushes if each.number > remote.cleared]
    folders = {folder for each in pushes for folder in each.manifest.replaced}
    live = {f"{remote.name}/{each.name}" for each in live_segments(pushes)}
    try:
        chosen = ["text"] if "text" in folders else sorted(folders)
        return sum(in_parallel(lambda folder: storage.delete_all_but(f"{remote.name}/{folder}", live), chosen))
    except UnreachableError as error:
        raise UnreachableError(f"{error} The push is made, but erased or replaced text is still there.") from None
