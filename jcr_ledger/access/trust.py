"""`trust`: the one deliberate way on when a ledger and its pin disagree. It is recorded for good."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

from jcr_ledger.access import privacy_key
from jcr_ledger.access.outside_writes import leave
from jcr_ledger.access.prices import todays_prices
from jcr_ledger.access.remembered import batches_elsewhere, missing_batches
from jcr_ledger.access.upgrade import rebuild
from jcr_ledger.access.writing import locked, start, updater_for
from jcr_ledger.derive.schema import todays_schema
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.store.absent import absence_digest
from jcr_ledger.store.database import explained, open_for_writing, reading
from jcr_ledger.store.key_events import key_events
from jcr_ledger.store.signed_schema import claimed_schema
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.files import write_private
from jcr_ledger.trust.keys import held_keys, privacy_key_id, public_bytes, signing_keys
from jcr_ledger.trust.notes import VerifierKey, read_checkpoint
from jcr_ledger.trust.pins import Pin, PinError, read_pin, write_pin
from jcr_ledger.verify.ledger import verify_ledger, verify_snapshot


def trust(places: Places, start_over: bool, confirm: Callable[[str], None]) -> str:
    """Accept the ledger as it is, or begin a new one. `confirm` is told what will happen, and raises to stop it."""
    with locked(places), explained(places.ledger):
        try:
            pin = read_pin(places)
        except PinError:
            pin = None
        if not places.ledger.exists() and pin is None:
            raise LedgerError(f"There is no ledger at {places.ledger}, and none was pinned. There is nothing to trust.")
        if start_over or not places.ledger.exists():
            return _start_over(places, pin, confirm)
        return _accept(places, pin, confirm)


def _given_up(pin: Pin | None) -> dict[str, object]:
    return {"given_up": pin.note, "given_up_events": pin.checkpoint.size} if pin else {}


def _accept(places: Places, pin: Pin | None, confirm: Callable[[str], None]) -> str:
    result = verify_ledger(places, use_pin=False, absent=pin.absent if pin else "")
    if result.findings or not result.checkpoint:
        raise TamperedError(
            f"{places.ledger} is broken ({', '.join(result.codes())}), and trust never clears that.\n"
            "Restore it from a backup, or run `jcr-ledger trust --start-over` to set it aside and begin a new one."
        )
    checkpoint = read_checkpoint(result.checkpoint)
    extends_pin = pin is not None and verify_ledger(places).verdict == "anchored"
    has_signing_key = pin is not None and pin.key.public in map(public_bytes, signing_keys(places.trust))
    with reading(places.ledger) as db:
        lost_key = privacy_key.cost_of_loss(db) if privacy_key.is_lost(db, places) else ""
        elsewhere = list(batches_elsewhere(db, places, checkpoint.origin))
        lacks_erasures = bool(elsewhere or missing_batches(db, places))
    if extends_pin and has_signing_key and not lost_key and not lacks_erasures:
        return "The ledger already extends its pinned checkpoint. Nothing was changed."
    if pin is None:
        reason, story = "unpinned", "Nothing on this machine vouches for it."
    elif extends_pin and has_signing_key:
        reason, story = "new_privacy_key" if lost_key else "replaced", ""
    elif extends_pin:
        reason, story = "new_key", "Its signing key is lost, so this machine's key takes over."
    else:
        reason = "replaced"
        story = f"It does not extend the pinned checkpoint of {pin.checkpoint.size:,} events, which is given up."
    holds = f"{places.ledger} holds {checkpoint.size:,} consistent events."
    again = "It lacks erasures that were made since, and they will be applied again." if lacks_erasures else ""
    confirm(" ".join(filter(None, (holds, story, lost_key, again))))
    for path in elsewhere:
        write_private(places.erasures / path.name, path.read_bytes())
    places.ledger.chmod(0o600)
    with held_keys(places.trust) as keys, closing(open_for_writing(places.ledger)) as db:
        db.execute("PRAGMA journal_mode=WAL")
        key = VerifierKey.of(checkpoint.origin, keys.signing)
        prices = todays_prices(places)
        writer = Writer(db, keys, checkpoint, partial(write_pin, places, key), partial(updater_for, prices))
        writer.begin()
        # Again, now that nobody else can write: the question may have been open for any length of time.
        now = verify_snapshot(db, None, {}, absent=pin.absent if pin else "")
        if now.findings or now.checkpoint != result.checkpoint:
            raise TamperedError(f"{places.ledger} changed after it was checked, so it was not trusted.")
        data = {"reason": reason, **_given_up(None if extends_pin else pin)}
        if lost_key:
            data["privacy_key_id"] = privacy_key_id(keys.privacy)
        if absent := absence_digest(db):
            data["absent"] = absent
        is_text_back = not absent and _was_recorded_without_text(db)
        writer.append_key_event("trust", data)
        if is_text_back and (schema := claimed_schema(db)) == todays_schema():
            rebuild(writer, schema, prices)
        writer.commit()
        leave(writer, places)
    return "Trusted. This is recorded in the ledger, and `verify` will always list it."


def _was_recorded_without_text(db: sqlite3.Connection) -> bool:
    """The rows that such a clone derived lack their text, even in a later clone that has the record's."""
    return next((bool(each.absent) for each in reversed(key_events(db)) if each.intent == "trust"), False)


def _start_over(places: Places, pin: Pin | None, confirm: Callable[[str], None]) -> str:
    names = (Path(f"{places.ledger}.{time.strftime('%Y%m%d')}-{number}.old") for number in count(1))
    aside = next(name for name in names if not name.exists())
    fate = f"will be kept as {aside}" if places.ledger.exists() else "is missing"
    lost = f" The pinned checkpoint of {pin.checkpoint.size:,} events is given up." if pin else ""
    if privacy_key.cannot_know_values(places):
        lost += " The privacy key is lost, so erased values can no longer be kept out: erase each again."
    confirm(f"{places.ledger} {fate}, and a new, empty ledger will take its place.{lost}")
    for suffix in ("", "-wal", "-shm"):
        if (part := Path(f"{places.ledger}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    with closing(open_for_writing(places.ledger)) as db:
        leave(start(db, places, trust={"reason": "started_over", **_given_up(pin)}), places)
    return "Started over. This is recorded in the new ledger, and `verify` will always list it."
