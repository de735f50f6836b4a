"""The remotes that a ledger pushes to, kept in the trust folder. `watch` and `status` read this, so it loads little."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.remote.buckets import Connection
from jcr_ledger.remote.manifest import TextChoice
from jcr_ledger.trust.files import make_private_folder, write_private


class Remote(msgspec.Struct, omit_defaults=True):
    address: str
    name: str
    text: TextChoice
    connection: Connection = msgspec.field(default_factory=Connection)
    # The last push: its number, its digest, and how many events it covered.
    number: int = 0
    digest: str = ""
    events: int = 0
    # When the remote was last found to hold everything, and why the last try failed if it did.
    pushed_at: str | None = None
    error: str | None = None
    # The last push whose replaced segments are known to be deleted.
    cleared: int = 0
    # Whether the bucket keeps what is deleted. `erase` warns of it, since nobody reads what `watch` pushes.
    keeps_versions: bool = False


def _path(places: Places) -> Path:
    return places.trust / "remotes" / f"{places.name_in_trust}.json"


def remembered(places: Places) -> list[Remote]:
    path = _path(places)
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Remote])
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeError) as error:
        raise LedgerError(
            f"{path}: it is damaged ({error}). Delete it, and name each remote to `push` again."
        ) from None


def remembered_at(places: Places, address: str) -> Remote | None:
    return next((each for each in remembered(places) if each.address == address), None)


@contextmanager
def held(places: Places) -> Iterator[None]:
    """One push of a ledger at a time. Hold this to call the two functions below."""
    from filelock import FileLock

    make_private_folder(_path(places).parent)
    with FileLock(_path(places).with_suffix(".lock"), mode=0o600):
        yield


def remember(places: Places, remote: Remote) -> None:
    _save(places, list({**{each.address: each for each in remembered(places)}, remote.address: remote}.values()))


def forget(places: Places, address: str) -> None:
    _save(places, [each for each in remembered(places) if each.address != address])


def _save(places: Places, remotes: list[Remote]) -> None:
    write_private(_path(places), msgspec.json.format(msgspec.json.encode(remotes)) + b"\n")
