"""What a remote holds under a name, and whether the ledger may add to it."""

import sqlite3

from jcr_ledger.errors import TamperedError
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.manifest import Push, checkpoint_name
from jcr_ledger.remote.pushes import all_pushes, check_follows, read_push, read_pushes
from jcr_ledger.remote.settings import Remote
from jcr_ledger.remote.storage import Storage
from jcr_ledger.store.key_events import key_at, key_events
from jcr_ledger.store.proofs import starts_with
from jcr_ledger.trust.notes import Checkpoint


class EarlierPushes:
    """`TamperedError` says that the ledger does not extend them. Usually this takes two requests, and no listing."""

    def __init__(self, storage: Storage, remote: Remote, db: sqlite3.Connection, checkpoint: Checkpoint) -> None:
        self._storage, self._remote, self._db, self._checkpoint = storage, remote, db, checkpoint
        self._where = f"{remote.name} at {remote.address}"
        self._way_on = f"To go on from this ledger, run `jcr-ledger push {remote.address} --name NEW-NAME`."
        # From the first that may have left something to delete.
        self.pushes: list[Push] = []

    def read(self, is_chosen: bool) -> None:
        try:
            self._read_known(is_chosen)
            self._read_later()
        except DamagedError as error:
            raise TamperedError(f"Refusing to push: {self._where} is damaged: {error}.\n{self._way_on}") from None

    def _read_known(self, is_chosen: bool) -> None:
        storage, remote = self._storage, self._remote
        last = read_push(storage, remote.name, remote.number) if remote.number else None
        if last and last.digest == remote.digest:
            self.pushes = read_pushes(storage, remote.name, remote.cleared + 1, remote.number - 1)
            self._add(last)
        elif remote.number and not is_chosen:
            raise DamagedError("rollback", f"it no longer holds push {remote.number}, which this machine made")
        else:
            remote.number, remote.digest, remote.cleared = 0, "", 0
            self.pushes = all_pushes(storage, remote.name)

    def _add(self, push: Push) -> None:
        if self.pushes:
            check_follows(self.pushes[-1], push)
        self.pushes.append(push)

    def _read_later(self) -> None:
        while later := read_push(self._storage, self._remote.name, self.pushes[-1].number + 1 if self.pushes else 1):
            self._add(later)
        if self.pushes:
            self._check_extends(self.pushes[-1])

    def _check_extends(self, last: Push) -> None:
        db, own, held = self._db, self._checkpoint, last.checkpoint
        if held.origin != own.origin:
            raise TamperedError(
                f"Refusing to push: {self._where} is another ledger.\n"
                "If that is as it should be, give this one a name of its own with --name."
            )
        signer = key_at(key_events(db), held.size)
        if held.size > own.size or not starts_with(db, held) or signer != last.key:
            raise TamperedError(
                f"Refusing to push: the ledger's {own.size:,} events do not extend the {held.size:,} that "
                f"{self._where} holds. It was restored, rolled back or forged, or another machine pushes under that "
                "name.\nTo get the remote's history back, move the ledger away and run `jcr-ledger clone`.\n"
                + self._way_on
            )

    def extend(self, made: Push) -> bool:
        """Only one of two pushes gets the number. A request that was sent twice finds its own checkpoint there."""
        if self._storage.create(f"{self._remote.name}/{checkpoint_name(made.number)}", made.note.encode()):
            self.pushes.append(made)
        else:
            self._read_later()
        return made in self.pushes
