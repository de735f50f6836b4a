"""Bringing one ledger of a team's folder up to date. This is the task that a process or a Spark worker is given."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jcr_ledger.errors import LedgerError
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote.encryption import Identities
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.pushes import checkpoint_listing
from jcr_ledger.remote.replica import Fetched, read_fetched, update_replica
from jcr_ledger.remote.storage import Storage
from jcr_ledger.store.database import reading
from jcr_ledger.store.proofs import starts_with
from jcr_ledger.team.folder import Collection, LedgerHome, LedgerState, TeamFolder
from jcr_ledger.team.parquet import refresh_tables
from jcr_ledger.trust.pins import read_pin, write_pin


class Collected(NamedTuple):
    state: LedgerState
    before: LedgerState | None

    @property
    def new_events(self) -> int:
        return self.state.events - (self.before.events if self.before else 0)


class Fetcher:
    def __init__(self, folder: Path, collection: Collection, identity: Path | None) -> None:
        self._team, self._identities = TeamFolder(folder), Identities(identity)
        self.storage = Storage(collection.remote, collection.connection)

    def __call__(self, name: str) -> list[Collected]:
        """Nothing for a folder of the remote that is no ledger. What is wrong with one goes into its state."""
        home = self._team.home(name)
        before = home.state()
        state = replace(before or LedgerState(name), verdict="verified", problem=None)
        try:
            if not home.places.trust.exists() and not checkpoint_listing(self.storage, name):
                raise DamagedError("vanished", "the remote holds no checkpoint of it")
            if not before:
                # So that even a copy that a kill left without tables is missed, should the remote lose it.
                home.save(LedgerState(name, problem="its first collect was stopped"))
            update = update_replica(home.places.ledger, self.storage, name, self._identities)
        # Whatever one ledger holds, the others must load.
        except Exception as error:
            state, update = _failed(state, before, error), None
        try:
            if fetched := update.fetched if update else _as_it_was(home):
                _pin(home, fetched)
                state = _described(state, fetched)
                refresh_tables(home, fetched, is_verified=update is not None and update.has_changed)
        except Exception as error:
            state = _failed(state, state, error)
        if state.verdict == "vanished" and not state.key and not home.places.trust.exists():
            shutil.rmtree(home.path, ignore_errors=True)
            return []
        if state != before:
            home.save(state)
        return [Collected(state, before)]


def _failed(state: LedgerState, before: LedgerState | None, error: Exception) -> LedgerState:
    if isinstance(error, DamagedError):
        return replace(state, verdict=error.code, problem=str(error))
    if before and before.is_damaged:
        # A check that could not run clears nothing.
        return replace(state, verdict=before.verdict, problem=before.problem)
    cause = str(error) if isinstance(error, LedgerError | OSError) else f"{type(error).__name__}: {error}"
    return replace(state, verdict="unchecked", problem=cause[:500].rstrip("."))


def _as_it_was(home: LedgerHome) -> Fetched | None:
    if not home.places.ledger.exists():
        return None
    with reading(home.places.ledger) as db:
        fetched = read_fetched(db)
    return fetched if fetched.pushes else None


def _pin(home: LedgerHome, fetched: Fetched) -> None:
    """The copy checks that each push follows from the last. The pin holds even if the copy was deleted."""
    places, new = home.places, fetched.pin
    old = read_pin(places)
    if old and (old.note, old.absent) == (new.note, new.absent):
        return
    if old:
        size = old.checkpoint.size
        with reading(places.ledger) as db:
            is_kept = size <= new.checkpoint.size and starts_with(db, old.checkpoint)
        if not is_kept:
            for each in home.path.glob(f"{places.ledger.name}*"):
                each.unlink()
            is_shorter = size > new.checkpoint.size and old.checkpoint.origin == new.checkpoint.origin
            problem = f"it does not extend the {size:,} events that were collected before"
            raise DamagedError("rollback" if is_shorter else "fork", problem)
    write_pin(places, new.key, new.note, new.absent)


def _described(state: LedgerState, fetched: Fetched) -> LedgerState:
    newest = fetched.newest
    # A clock that runs ahead must not keep a machine from counting as silent.
    first_seen = (newest.number == state.pushes and state.pushed_at) or utc_text(datetime.now(UTC))
    has_some = any(each.is_text for each in fetched.segments)
    return replace(
        state,
        key=str(newest.key),
        events=newest.checkpoint.size,
        pushes=newest.number,
        pushed_at=min(newest.manifest.pushed_at, first_seen),
        text="encrypted" if fetched.unread else "all" if not fetched.absent else "some" if has_some else "none",
        new_key_at=fetched.new_keys[-1] if fetched.new_keys else None,
    )
