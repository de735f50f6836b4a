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
from jcr_ledger.remote.errors import UnreachableError
from jcr_ledger.remote.extending import EarlierPushes
from jcr_ledger.remote.manifest import TEXT_NAME, Push
from jcr_ledger.remote.outgoing_record import Changes
from jcr_ledger.remote.pushes import live_segments
from jcr_ledger.remote.sending import Sender
from jcr_ledger.remote.settings import Remote
from jcr_ledger.remote.storage import Storage, in_parallel
from jcr_ledger.store.absent import lacks_text
from jcr_ledger.store.database import reading
from jcr_ledger.store.proofs import newest_checkpoint
from jcr_ledger.trust.notes import Checkpoint
from jcr_ledger.trust.pins import read_pin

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


def plan_push(places: Places, remote: Remote, is_chosen: bool, resend: bool = False) -> Pushed:
    """What `push` would do. Nothing is written, here or there."""
    with _ledger(places, dry_run=True) as ledger:
        pushes = []
        if remote.address.startswith("s3://") or Path(remote.address).exists():
            pushes = _earlier_pushes(Storage(remote.address, remote.connection), remote, ledger, is_chosen).pushes
        remote.events = ledger.checkpoint.size
        return _send(None, remote, ledger, pushes, _replaces_text(ledger, remote, pushes, resend))[1]


def push(places: Places, remote: Remote, is_chosen: bool = False, resend: bool = False) -> Pushed:
    """`is_chosen` says that the user has just given the choices, and so means this remote as it now is.

    With `resend`, all text goes again, for a remote that has lost some.
    """
    with settings.held(places):
        # Another push may have run, or the user have changed their mind, while this one waited.
        known = settings.remembered_at(places, remote.address)
        if not is_chosen:
            if known is None:
                return Pushed(remote)
            remote = known
        elif known and known.name == remote.name:
            remote.number, remote.digest, remote.keeps_versions = known.number, known.digest, known.keeps_versions
            # A push that was stopped may have left text under the earlier choices.
            remote.cleared = known.cleared if known.text == remote.text else 0
        try:
            return _push_held(places, remote, is_chosen, resend)
        except LedgerError as error:
            known = settings.remembered_at(places, remote.address)
            if known and (known.name, known.text) == (remote.name, remote.text):
                known.error = str(error)
                settings.remember(places, known)
            raise


def _push_held(places: Places, remote: Remote, is_chosen: bool, resend: bool) -> Pushed:
    with _ledger(places) as ledger:
        if is_chosen and not remote.address.startswith("s3://"):
            # Never later: a folder that is gone may be a disk that is not mounted.
            Path(remote.address).mkdir(parents=True, exist_ok=True)
        storage = Storage(remote.address, remote.connection)
        remote.connection = storage.connection
        earlier = _earlier_pushes(storage, remote, ledger, is_chosen)
        for _ in range(_TRIES):
            starts_over = _replaces_text(ledger, remote, earlier.pushes, resend)
            # From here a push that is stopped is taken up by the next, also by one that names no remote.
            settings.remember(places, remote)
            made, pushed = _send(storage, remote, ledger, earlier.pushes, starts_over)
            if made is None or earlier.extend(made):
                break
        else:
            raise UnreachableError(f"{remote.address}: other pushes under the name {remote.name} keep coming first.")
    last = earlier.pushes[-1]
    remote.number, remote.digest, remote.events = last.number, last.digest, last.checkpoint.size
    remote.pushed_at, remote.error = utc_text(datetime.now(UTC)), None
    # Only a put shows it.
    remote.keeps_versions = storage.keeps_versions if made else remote.keeps_versions
    settings.remember(places, remote)
    if remote.cleared < remote.number:
        pushed.deleted = _delete_replaced(storage, remote, earlier.pushes)
        remote.cleared = remote.number
        settings.remember(places, remote)
    pushed.keeps_versions = remote.keeps_versions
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
                writer.check_alone()
        yield ledger


def _earlier_pushes(storage: Storage, remote: Remote, ledger: _Ledger, is_chosen: bool) -> EarlierPushes:
    earlier = EarlierPushes(storage, remote, ledger.db, ledger.checkpoint)
    earlier.read(is_chosen)
    return earlier


def _replaces_text(ledger: _Ledger, remote: Remote, pushes: list[Push], resend: bool) -> bool:
    """Whether all text goes again. That is refused to a ledger that lacks some."""
    if not pushes or (pushes[-1].manifest.text == remote.text and not resend):
        return False
    if pushes[-1].manifest.text.mode != "none" and lacks_text(ledger.db):
        raise LedgerError(
            f"This ledger was cloned without all of its text, so replacing the text at {remote.address} could delete "
            "the only copy. Clone it with --identity first, or push under another --name."
        )
    return True


def _send(
    storage: Storage | None, remote: Remote, ledger: _Ledger, pushes: list[Push], starts_over: bool
) -> tuple[Push | None, Pushed]:
    """Send the segments. Return the checkpoint that is still to be created, if anything is new."""
    last, checkpoint = pushes[-1] if pushes else None, ledger.checkpoint
    since = last.checkpoint.size if last else 0
    if last and since == checkpoint.size and not starts_over:
        return None, Pushed(remote)
    sender = Sender(storage, remote.name, remote.text, Changes(ledger.db, checkpoint, since))
    try:
        made = sender.send(last, ledger.key, starts_over)
    except TamperedError as error:
        raise TamperedError(f"Refusing to push: {error}. Run `jcr-ledger verify` to see what changed.") from None
    segments = made.manifest.segments
    size = len(made.note.encode()) + sum(each.size for each in segments)
    return made, Pushed(remote, checkpoint.size - since, len(sender.sessions_with_text), len(segments) + 1, size)


def _delete_replaced(storage: Storage, remote: Remote, pushes: list[Push]) -> int:
    """This goes by the listing, and so also takes what stopped pushes left in those folders."""
    pushes = [each for each in pushes if each.number > remote.cleared]
    folders = {folder for each in pushes for folder in each.manifest.replaced}
    live = {each.name for each in live_segments(pushes)}

    def goes(key: str) -> bool:
        # Only what a push can have made: the folder may be shared, and hold a user's files or a link to them.
        name = key.removeprefix(f"{remote.name}/")
        return name not in live and bool(TEXT_NAME.fullmatch(name.partition("#")[0]))

    try:
        chosen = ["text"] if "text" in folders else sorted(folders)
        return sum(in_parallel(lambda folder: storage.delete_where(f"{remote.name}/{folder}", goes), chosen))
    except UnreachableError as error:
        raise UnreachableError(f"{error} The push is made, but erased or replaced text is still there.") from None
