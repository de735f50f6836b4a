"""The trusted key and newest checkpoint of a ledger, kept outside it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.trust.copies import copy_checkpoint
from jcr_ledger.trust.files import write_private
from jcr_ledger.trust.notes import Checkpoint, NoteError, VerifierKey, open_checkpoint


class PinError(LedgerError):
    """The pin is there but cannot be read."""


@dataclass(frozen=True)
class Pin:
    key: VerifierKey
    checkpoint: Checkpoint
    note: str
    # For a clone without all of its text, the digest of the list of what it lacks.
    absent: str = ""


class _PinFile(msgspec.Struct, omit_defaults=True):
    key: str
    checkpoint: str
    absent: str = ""


def pin_path(places: Places) -> Path:
    return places.trust / "pins" / f"{places.name_in_trust}.json"


def read_pin(places: Places) -> Pin | None:
    return _read(pin_path(places))


def pinned_keys(places: Places) -> list[bytes]:
    """The public key of each ledger under this trust folder. A damaged pin needs `trust`, and so no old key."""
    keys = []
    for path in pin_path(places).parent.glob("*.json"):
        with suppress(PinError):
            if pin := _read(path):
                keys.append(pin.key.public)
    return keys


def _read(path: Path) -> Pin | None:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_PinFile)
        key = VerifierKey.parse(stored.key)
        return Pin(key, open_checkpoint(stored.checkpoint, key), stored.checkpoint, stored.absent)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeError, NoteError) as error:
        raise PinError(f"{path}: the pin is damaged ({error}). Restore it, or run `jcr-ledger trust`.") from None


def write_pin(places: Places, key: VerifierKey, note: str, absent: str = "") -> None:
    content = msgspec.json.encode(_PinFile(str(key), note, absent))
    write_private(pin_path(places), msgspec.json.format(content) + b"\n")
    copy_checkpoint(places, note)
