"""What `setup` did, so that `watch` and `status` know of it and `--undo` can take it back."""

import msgspec

from jcr_ledger.access.state import delete_state, read_state, write_state
from jcr_ledger.places import Places

_STATE = "setup"


class SetupRecord(msgspec.Struct):
    # The service manager's name, if there was one.
    manager: str | None = None
    # The clients that got the hook, and those of them that had no settings file until then.
    hooked: list[str] = []
    made_settings: list[str] = []
    remotes: list[str] = []


def setup_record(places: Places) -> SetupRecord | None:
    return read_state(places, _STATE, SetupRecord)


def save_setup_record(places: Places, record: SetupRecord | None) -> None:
    if record:
        write_state(places, _STATE, record)
    else:
        delete_state(places, _STATE)
