"""Small notes about a ledger, kept in the trust folder. They hold no transcript text, and losing one does no harm."""

from typing import TypeVar

import msgspec

from jcr_ledger.places import Places
from jcr_ledger.trust.files import write_private

Note = TypeVar("Note")


def read_state(places: Places, name: str, shape: type[Note]) -> Note | None:
    """None if the note is missing or damaged."""
    try:
        return msgspec.json.decode((places.state / f"{name}.json").read_bytes(), type=shape)
    except (OSError, ValueError):
        return None


def write_state(places: Places, name: str, note: object) -> None:
    write_private(places.state / f"{name}.json", msgspec.json.encode(note))


def delete_state(places: Places, name: str) -> None:
    (places.state / f"{name}.json").unlink(missing_ok=True)
