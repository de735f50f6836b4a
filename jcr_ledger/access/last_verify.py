"""What `verify` last said. It never writes to the ledger, so this is kept beside the pins."""

from contextlib import suppress

import msgspec

from jcr_ledger.access.state import read_state, write_state
from jcr_ledger.places import Places
from jcr_ledger.trust.pins import pin_path
from jcr_ledger.verify.report import Verification


class LastVerify(msgspec.Struct):
    at: str
    verdict: str
    events: int
    codes: list[str]


def last_verify(places: Places) -> LastVerify | None:
    return read_state(places, "verify", LastVerify)


def remember_verify(places: Places, result: Verification) -> None:
    """Someone else's ledger leaves no trace, and a read-only trust folder does not spoil the check."""
    with suppress(OSError):
        if pin_path(places).exists():
            write_state(places, "verify", LastVerify(result.checked_at, result.verdict, result.events, result.codes()))
