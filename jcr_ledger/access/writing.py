"""Getting a writer: under a lock, and only for a ledger that extends its pinned checkpoint."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from filelock import FileLock, Timeout

from jcr_ledger.access import privacy_key
from jcr_ledger.access.outside_writes import check_whole, is_as_left, leave
from jcr_ledger.access.prices import todays_prices
from jcr_ledger.access.remembered import missing_batches, remember
from jcr_ledger.derive.prices import Prices, Pricing
from jcr_ledger.derive.schema import todays_schema
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.record.vocabulary import LEDGER_FORMAT
from jcr_ledger.store.absent import check_absence
from jcr_ledger.store.database import create_record, definitions, explained, is_ledger, open_for_writing
from jcr_ledger.store.key_events import trusted_key
from jcr_ledger.store.proofs import newest_checkpoint
from jcr_ledger.store.signed_schema import format_1_schema, has_record, proven_schema
from jcr_ledger.store.writer import Deriver, Writer
from jcr_ledger.trust import tree
from jcr_ledger.trust.files import make_private_folder
from jcr_ledger.trust.handover import sign_handover
from jcr_ledger.trust.keys import PRIVACY, Keys, add_signing_key, destroy_retired, held_keys, public_bytes
from jcr_ledger.trust.notes import Checkpoint, VerifierKey, sign_checkpoint
from jcr_ledger.trust.pins import Pin, pinned_keys, read_pin, write_pin


@contextmanager
def locked(places: Places, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """One writer at a time. SQLite's own lock would not span the check and the pin."""
    make_private_folder(places.ledger.parent)
    lock = FileLock(f"{places.ledger}.lock", mode=0o600)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing(
    places: Places, on_wait: Callable[[], None] = lambda: None, to_erase_again: bool = False
) -> Iterator[Writer]:
    """A writer for the ledger, which is made if there has never been one. What is not committed is rolled back.

    A ledger that lacks remembered erasures is opened only `to_erase_again`.
    """
    with locked(places, on_wait), explained(places.ledger):
        pin = read_pin(places)
        try:
            if pin and pin.checkpoint.size and not places.ledger.exists():
                raise TamperedError(f"it is missing, and with it all {pin.checkpoint.size:,} events that were pinned")
            with closing(open_for_writing(places.ledger)) as db:
                writer = _checked_writer(db, places, pin)
                try:
                    if missing_batches(db, places) and not to_erase_again:
                        raise TamperedError("it lacks erasures that were made, as happens when a backup is restored")
                    remember(writer, places)
                    yield writer
                finally:
                    leave(writer, places)
        except TamperedError as error:
            raise TamperedError(
                f"Refusing to write to {places.ledger}: {error}.\n"
                "Run `jcr-ledger verify` to see what changed. Then restore the ledger from a backup, or run "
                "`jcr-ledger trust` to accept it as it is or to start over."
            ) from None


def _checked_writer(db: sqlite3.Connection, places: Places, pin: Pin | None) -> Writer:
    if not pin or not pin.checkpoint.size:
        if definitions(db) and not is_ledger(db, places.ledger):
            raise LedgerError(f"{places.ledger} is not a jcr-ledger ledger. Name another file with --ledger.")
        if not definitions(db):
            return start(db, places)
        if not db.execute("SELECT 1 FROM events LIMIT 1").fetchone():
            check_whole(writer := start(db, places), places)
            return writer
    if pin is None:
        raise TamperedError(
            "this machine has no pinned checkpoint for it, as happens when a ledger is moved or restored"
        )
    if not is_ledger(db, places.ledger):
        raise TamperedError(f"it is no longer a ledger, and all {pin.checkpoint.size:,} pinned events are lost")
    if not has_record(db):
        raise TamperedError("one of the record's tables is missing")
    checkpoint = newest_checkpoint(db, pin)
    # Such a row would pass for a detail of a new step, and the derivation would sign what follows from it.
    if db.execute("SELECT 1 FROM details WHERE seq > ?", (checkpoint.size,)).fetchone():
        raise TamperedError(f"it has details of events after its last, which is number {checkpoint.size:,}")
    check_absence(db, pin.absent)
    if privacy_key.is_lost(db, places):
        raise TamperedError(f"its privacy key is lost or replaced. If you have it, put it in {places.trust / PRIVACY}")
    keys, key = Keys.load(places.trust), trusted_key(db, pin)
    schema, today = proven_schema(db, checkpoint), todays_schema()
    if schema.derivation > today.derivation:
        raise LedgerError(
            f"A later release has written to {places.ledger}, so this one only reads it. Upgrade jcr-ledger."
        )
    signer = next((each for each in (keys.signing, *keys.retired) if public_bytes(each) == key.public), None)
    if signer is None:
        raise TamperedError(f"the signing key in {places.trust} is not the one that signed it")
    pin_as = partial(write_pin, places, absent=pin.absent)
    prices, newest_key = todays_prices(places), VerifierKey.of(key.name, keys.signing)
    writer = Writer(db, keys, checkpoint, partial(pin_as, newest_key), partial(updater_for, prices))
    is_outdated = schema != today or Pricing.claimed(db) != prices.pricing
    # An upgrade makes the same check. From here on the writer itself notices any other.
    if not is_outdated and not is_as_left(places):
        check_whole(writer, places)
    if checkpoint != pin.checkpoint:
        pin_as(key, db.execute("SELECT note FROM checkpoints WHERE size = ?", (checkpoint.size,)).fetchone()[0])
    # A rotation only adds a key to the trust folder. Whichever writer comes next does the rest, so that one
    # cut short by a crash, or begun from another ledger, is finished in the same way as any other.
    if key != writer.key:
        writer.append_key_event("key", {"handover": sign_handover(checkpoint, signer, writer.key)})
        writer.commit()
    if is_outdated:
        from jcr_ledger.access.upgrade import upgrade

        upgrade(writer, read_pin(places), prices)
    if keys.retired:
        with held_keys(places.trust):
            destroy_retired(places.trust, pinned_keys(places))
    return writer


def updater_for(prices: Prices, writer: Writer) -> Deriver:
    from jcr_ledger.derive.updater import Updater

    return Updater(writer, prices)


def rotate_key(places: Places, on_wait: Callable[[], None] = lambda: None) -> tuple[VerifierKey, int]:
    """Return the ledger's new key, and how many other ledgers under the trust folder have yet to hand over."""
    if not places.ledger.exists() and not read_pin(places):
        raise LedgerError(f"There is no ledger at {places.ledger}, and so no key. Run `jcr-ledger import` first.")
    with writing(places, on_wait) as writer:
        with held_keys(places.trust):
            add_signing_key(places.trust)
        key = _checked_writer(writer.db, places, read_pin(places)).key
    return key, sum(public != key.public for public in pinned_keys(places))


def _empty_checkpoint() -> Checkpoint:
    return Checkpoint(f"jcr-ledger/{secrets.token_hex(12)}", 0, tree.EMPTY_ROOT)


def start(db: sqlite3.Connection, places: Places, trust: dict[str, object] | None = None) -> Writer:
    """Begin a new ledger in an empty file. If it replaces another, `trust` says so in its first event."""
    # Held until the pin names the key, or a rotation could destroy it as one that no ledger needs.
    with held_keys(places.trust) as keys:
        empty = _empty_checkpoint()
        pin = partial(write_pin, places, VerifierKey.of(empty.origin, keys.signing))
        # Pinned before the first commit, so that a crash cannot leave a ledger that nobody vouches for.
        # A pin that is being given up stays until the event that says so is committed.
        if not trust:
            pin(sign_checkpoint(empty, keys.signing))
        db.execute("PRAGMA journal_mode=WAL")
        return _begin(db, keys, empty, pin, trust, todays_prices(places))


def in_memory(places: Places) -> Writer:
    """A ledger that leaves no trace, for looking at a transcript without storing it."""
    keys, prices = Keys.throwaway(places.trust), todays_prices(places, remember=False)
    return _begin(open_for_writing(None), keys, _empty_checkpoint(), lambda note: None, None, prices)


def _begin(
    db: sqlite3.Connection,
    keys: Keys,
    empty: Checkpoint,
    pin: Callable[[str], None],
    trust: dict[str, object] | None,
    prices: Prices,
) -> Writer:
    from jcr_ledger.access.upgrade import rebuild

    if not definitions(db):
        create_record(db)
    writer = Writer(db, keys, empty, pin, partial(updater_for, prices))
    writer.append_key_event("trust" if trust else "key", {"format": LEDGER_FORMAT, **(trust or {})})
    # 0.1.0 may have been stopped between making its tables and its first event.
    rebuild(writer, format_1_schema(), prices)
    writer.commit()
    return writer
