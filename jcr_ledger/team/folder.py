"""The folder that `collect` keeps.

team.json                  where and when it was last collected
shared/                    what ledgers have in common: a cache, made from their tables
ledgers/DIGEST/            one ledger, under the digest of its name, since a remote chooses the name
  ledger.db, trust/        its verified copy, and the pin of its key and newest checkpoint
  state.json               what `collect` last found
  tables-LAYOUT/*.parquet  its views: a cache, made from the copy
"""

from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote.buckets import Connection
from jcr_ledger.remote.errors import Damage
from jcr_ledger.team.columns import layout
from jcr_ledger.trust.files import write_private

SILENT_DAYS = 7

T = TypeVar("T")


class Collection(msgspec.Struct):
    remote: str
    connection: Connection
    collected_at: str
    silent_days: int = SILENT_DAYS

    @property
    def silent_before(self) -> str:
        return utc_text(datetime.fromisoformat(self.collected_at) - timedelta(days=self.silent_days))


class LedgerState(msgspec.Struct):
    """From `key` on, the fields are of the copy, which stays as last verified whatever befalls the remote."""

    ledger: str
    # `unchecked` if the check could not run.
    verdict: Literal["verified", "unchecked"] | Damage = "unchecked"
    problem: str | None = None
    key: str | None = None
    events: int = 0
    pushes: int = 0
    # By the machine's clock, but never later than when the push was first collected.
    pushed_at: str | None = None
    # `encrypted` if some was pushed that no identity opened.
    text: Literal["all", "some", "none", "encrypted"] | None = None
    # When it last took a key that its old key did not sign.
    new_key_at: str | None = None

    @property
    def is_damaged(self) -> bool:
        return self.verdict not in ("verified", "unchecked")

    def is_silent(self, collection: Collection) -> bool:
        return self.verdict == "verified" and (self.pushed_at or "") < collection.silent_before


class Difference(msgspec.Struct):
    """A session whose copies do not agree. The first ledger's keeps the id."""

    session_id: str
    ledgers: list[str]


class Overlaps(msgspec.Struct):
    made_from: str = ""
    # Those that were compared.
    ledgers: list[str] = []
    differences: list[Difference] = []
    # Whether any session is left out or renamed, and whether any has steps that count in another ledger.
    has_copies: bool = False
    has_repeats: bool = False


class LedgerHome:
    def __init__(self, team: Path, name: str) -> None:
        self.name, self.path = name, team / "ledgers" / sha256(name.encode(errors="replace")).hexdigest()[:16]

    @property
    def places(self) -> Places:
        return Places.inside(self.path)

    @property
    def tables(self) -> Path:
        return self.path / f"tables-{layout()}"

    def state(self) -> LedgerState | None:
        return _read(self.path / "state.json", LedgerState)

    def save(self, state: LedgerState) -> None:
        _write(self.path / "state.json", state)


class TeamFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()

    def home(self, name: str) -> LedgerHome:
        return LedgerHome(self.path, name)

    def states(self) -> list[LedgerState]:
        found = (_read(path, LedgerState) for path in self.path.glob("ledgers/*/state.json"))
        return sorted(filter(None, found), key=lambda each: each.ledger)

    @property
    def shared_tables(self) -> Path:
        return self.path / "shared"

    def overlaps(self) -> Overlaps:
        return _read(self.shared_tables / "overlaps.json", Overlaps) or Overlaps()

    def last_collection(self) -> Collection | None:
        return _read(self.path / "team.json", Collection)

    def collection(self) -> Collection:
        if found := self.last_collection():
            return found
        raise LedgerError(f"{self.path} is not a team's folder. `jcr-ledger collect REMOTE -o FOLDER` makes one.")

    def save(self, collection: Collection) -> None:
        _write(self.path / "team.json", collection)


def _read(path: Path, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise LedgerError(f"{path}: it is damaged ({error}). Delete it, and run `collect` again.") from None


def _write(path: Path, value: msgspec.Struct) -> None:
    write_private(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")
