"""What has been reported already, so that a restart does not report it again. Only digests are kept."""

import json
from hashlib import sha256

import msgspec

from jcr_ledger.access.state import read_state, write_state
from jcr_ledger.places import Places

_STATE = "alerts"


def key_of(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:20]


class Memory(msgspec.Struct):
    # The last event that was looked at. If the ledger no longer holds it, it is another ledger.
    seq: int = 0
    event_hash: str = ""
    # The digest of the policy that the events were held to.
    policy: str | None = None
    # Each key, with the time of the newest step that it stands for. None is never forgotten.
    keys: dict[str, str | None] = {}

    def add(self, key: str, time: str | None) -> bool:
        """Return whether the key is new."""
        is_new = key not in self.keys
        self.keys[key] = time and max(time, self.keys.get(key) or "")
        return is_new

    def forget_before(self, time: str) -> None:
        self.keys = {key: last for key, last in self.keys.items() if last is None or last >= time}

    @staticmethod
    def load(places: Places) -> "Memory":
        return read_state(places, _STATE, Memory) or Memory()

    def save(self, places: Places) -> None:
        write_state(places, _STATE, self)


def failure_key(what: str) -> str:
    return key_of("failure", what)


def is_failing(places: Places, what: str) -> bool:
    """Whether it was reported as failing, and has not worked since."""
    return failure_key(what) in Memory.load(places).keys
