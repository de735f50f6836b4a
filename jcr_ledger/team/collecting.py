"""`collect`: a task for each ledger that the remote holds, or once held."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from msgspec.structs import replace

from jcr_ledger.errors import LedgerError
from jcr_ledger.pools import Pool
from jcr_ledger.progress import display
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote.encryption import Identities
from jcr_ledger.remote.pushes import ledger_names
from jcr_ledger.remote.storage import Storage
from jcr_ledger.team.fetching import Collected, Fetcher
from jcr_ledger.team.folder import Collection, Difference, TeamFolder
from jcr_ledger.team.overlaps import refresh_overlaps
from jcr_ledger.trust.files import make_private_folder

MAX_LEDGERS = 100_000
# Fewer do not repay the start of a process.
_LEDGERS_A_WORKER = 2

# Runs a fetcher on each name. It is handed the way to make one, since a fetcher cannot be sent to another process.
Runner = Callable[[Callable[[], Fetcher], Sequence[str]], Iterable[Collected]]


class Outcome(NamedTuple):
    collection: Collection
    ledgers: list[Collected]
    differences: list[Difference]


def on_this_machine(start: Callable[[], Fetcher], names: Sequence[str]) -> Iterator[Collected]:
    workers = min(os.cpu_count() or 1, len(names) // _LEDGERS_A_WORKER)
    if workers < 2:
        fetcher = start()
        yield from (each for name in names for each in fetcher(name))
    else:
        with Pool[str, Collected](workers, start) as pool:
            yield from pool.run(names)


def collect(
    team: TeamFolder,
    address: str,
    identity: Path | None,
    silent_days: int | None = None,
    forgotten: Sequence[str] = (),
    run: Runner = on_this_machine,
) -> Outcome:
    """The `forgotten` ledgers are deleted here first, so each is then taken as new if the remote has it."""
    Identities(identity)
    last = team.last_collection()
    storage = Storage(address, last.connection if last and last.remote == address else None)
    offered = ledger_names(storage)
    if len(offered) > MAX_LEDGERS:
        raise LedgerError(f"{address} has {len(offered):,} folders, and a remote may have {MAX_LEDGERS:,} ledgers.")
    if not address.startswith("s3://") and team.path.is_relative_to(address):
        raise LedgerError(f"{team.path} is inside the remote, where all could read the text. Choose another folder.")
    collection = Collection(address, storage.connection, utc_text(datetime.now(UTC)))
    collection.silent_days = silent_days or (last or collection).silent_days
    with _held(team):
        _forget(team, forgotten)
        if not last:
            team.save(collection)
        names = sorted({*offered, *(each.ledger for each in team.states())})
        ledgers: list[Collected] = []
        with display.get().bar("Collecting") as progress:
            for each in run(partial(Fetcher, team.path, collection, identity and identity.resolve()), names):
                ledgers.append(each)
                progress(len(ledgers), len(names))
        overlaps = refresh_overlaps(team)
        if not ledgers and not forgotten:
            raise LedgerError(f"{address} holds no ledger. `jcr-ledger push` puts one there.")
        collection = replace(collection, collected_at=utc_text(datetime.now(UTC)))
        team.save(collection)
    return Outcome(collection, sorted(ledgers, key=lambda each: each.state.ledger), overlaps.differences)


@contextmanager
def _held(team: TeamFolder) -> Iterator[None]:
    make_private_folder(team.path / "ledgers")
    lock = FileLock(team.path / "collect.lock", mode=0o600)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        display.get().note(f"Waiting for another `collect` into {team.path}…")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _forget(team: TeamFolder, names: Sequence[str]) -> None:
    if unknown := [name for name in names if not team.home(name).path.exists()]:
        raise LedgerError(f"--forget {unknown[0]}: {team.path} has no ledger of that name.")
    # Moved away first: stopped halfway, this must not leave a copy without its pin, or text that nothing lists.
    trash = team.path / "forgotten"
    shutil.rmtree(trash, ignore_errors=True)
    for name in set(names):
        shutil.rmtree(team.shared_tables, ignore_errors=True)
        team.home(name).path.rename(trash)
        shutil.rmtree(trash)
