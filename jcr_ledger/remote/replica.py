"""A verified copy of one ledger of a remote, which `clone` makes once and `collect` keeps up to date.

Each update is one transaction, and commits only if the whole ledger then verifies against the pushed checkpoints.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.progress import Progress
from jcr_ledger.remote.encryption import Identities
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.loading import Loader, loading
from jcr_ledger.remote.manifest import Push, Segment, checkpoint_name, open_push
from jcr_ledger.remote.pushes import (
    check_follows,
    count_pushes,
    is_replaced,
    live_segments,
    read_push,
    read_pushes,
)
from jcr_ledger.remote.segments import Content, CountedSecret, RecordSegment, TextSegment, unpack
from jcr_ledger.remote.storage import Listed, Storage, in_parallel
from jcr_ledger.store.absent import absence_digest
from jcr_ledger.store.database import REPLICA_TABLE, create_record, definitions, explained, open_for_writing, scrub
from jcr_ledger.store.key_events import key_events
from jcr_ledger.trust.findings import describe
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify.ledger import verify_snapshot
from jcr_ledger.verify.parts import could_not_run

# What encryption may add to a segment, besides 16 bytes in every 64 KiB.
_AGE_HEADER = 1 << 20
# A ledger file is about this many times as large as its segments unpacked.
_ROOM = 2


class Fetched(msgspec.Struct):
    """What a replica remembers. It is kept in the file, so that it commits with the rows."""

    # The newest push, and the digest of each push in order.
    note: str = ""
    pushes: list[str] = []
    # The ledger's own note for the events that the newest push covers.
    checkpoint: str = ""
    segments: list[Segment] = []
    # The text segments that are not loaded, for want of an identity.
    unread: set[str] = set()
    # Those that `salvage` left out.
    lost: list[str] = []
    # What the listing said of each object when it was last checked.
    stamps: dict[str, str] = {}
    # The ledger's secrets as its owner counted them, for sessions whose text is absent.
    secrets: list[CountedSecret] = []
    # The times at which the ledger was given a new key with `trust`, which its old key did not sign.
    new_keys: list[str] = []
    absent: str = ""
    # Replaced text may still be in the file's free pages.
    needs_scrub: bool = False

    @property
    def newest(self) -> Push:
        return open_push(self.note.encode(), len(self.pushes))

    @property
    def pin(self) -> Pin:
        newest = self.newest
        return Pin(newest.key, newest.checkpoint, self.checkpoint, self.absent)


@dataclass
class Update:
    fetched: Fetched
    # Whether any row is not as it was before.
    has_changed: bool = False


def read_fetched(db: sqlite3.Connection) -> Fetched:
    row = REPLICA_TABLE in definitions(db) and db.execute(f"SELECT state FROM {REPLICA_TABLE}").fetchone()
    return msgspec.msgpack.decode(row[0], type=Fetched) if row else Fetched()


def update_replica(
    path: Path,
    storage: Storage,
    name: str,
    identities: Identities,
    progress: Progress = lambda done, total: None,
    salvage: bool = False,
) -> Update:
    """`DamagedError` says what is wrong with the remote. The file then stays as it was.

    With `salvage`, a text segment that is missing or changed is left out instead.
    """
    with explained(path), closing(open_for_writing(path)) as db:
        if not definitions(db):
            db.execute("PRAGMA journal_mode=WAL")
            create_record(db)
        run = _Updater(db, path, storage, name, identities, progress, salvage).run
        try:
            update = run(storage.listing(name))
        except DamagedError as error:
            if error.code != "gap":
                raise
            # A push that ran meanwhile can make objects seem to be missing.
            db.rollback()
            update = run(storage.listing(name))
        if update.fetched.needs_scrub and scrub(db):
            update.fetched.needs_scrub = False
            _save(db, update.fetched)
        return update


def _save(db: sqlite3.Connection, fetched: Fetched) -> None:
    db.execute(f"CREATE TABLE IF NOT EXISTS {REPLICA_TABLE} (state BLOB)")
    db.execute(f"REPLACE INTO {REPLICA_TABLE} (rowid, state) VALUES (1, ?)", (msgspec.msgpack.encode(fetched),))


class _Updater:
    def __init__(
        self,
        db: sqlite3.Connection,
        path: Path,
        storage: Storage,
        name: str,
        identities: Identities,
        progress: Progress,
        salvage: bool,
    ) -> None:
        self._db, self._path, self._storage, self._name = db, path, storage, name
        self._identities, self._progress, self._salvage = identities, progress, salvage

    def run(self, listing: dict[str, Listed]) -> Update:
        self._db.execute("BEGIN IMMEDIATE")
        fetched = read_fetched(self._db)
        pushes = self._new_pushes(fetched, listing)
        newest = pushes[-1] if pushes else fetched.newest
        # Other choices replace all text, so the newest push's recipients are those of every segment.
        choice = newest.manifest.text
        can_read = choice.mode == "plain" or not self._identities.recipients.isdisjoint(choice.recipients)
        replaced = {folder for push in pushes for folder in push.manifest.replaced}
        live = live_segments(pushes, fetched.segments)
        loaded = {each.name for each in fetched.segments if not is_replaced(each, replaced)} - fetched.unread
        self._check_known(fetched, live, loaded, listing, can_read)
        wanted = [each for each in live if each.name not in loaded and (can_read or not each.is_text)]
        fetched.unread = {each.name for each in live} - loaded - {each.name for each in wanted}
        if has_changed := bool(pushes or wanted):
            is_whole = choice.is_whole and not fetched.unread and not newest.manifest.lacks_text
            self._load(fetched, wanted, replaced if fetched.pushes else set(), is_whole)
            fetched.note, fetched.segments = newest.note, live
            fetched.pushes += [push.digest for push in pushes]
            self._verify(fetched, pushes)
        known = [*(each.name for each in live), *map(checkpoint_name, range(1, newest.number + 1))]
        stamps = {name: listing[name].stamp for name in known if name in listing}
        if has_changed or stamps != fetched.stamps:
            fetched.stamps = stamps
            _save(self._db, fetched)
        self._db.commit()
        return Update(fetched, has_changed)

    def _new_pushes(self, fetched: Fetched, listing: dict[str, Listed]) -> list[Push]:
        count, known = count_pushes(listing), len(fetched.pushes)
        if count == 0:
            raise DamagedError("vanished", "the remote holds no checkpoint of it")
        if count < known:
            raise DamagedError("rollback", f"the remote has {count:,} of its {known:,} pushes")
        for number, digest in enumerate(fetched.pushes, 1):
            if listing[name := checkpoint_name(number)].stamp != fetched.stamps.get(name):
                push = read_push(self._storage, self._name, number)
                if push is None or push.digest != digest:
                    raise DamagedError("fork", f"push {number} is not the one that was collected before")
        pushes = read_pushes(self._storage, self._name, known + 1, count)
        if pushes and known:
            check_follows(fetched.newest, pushes[0])
        return pushes

    def _check_known(
        self, fetched: Fetched, live: list[Segment], loaded: set[str], listing: dict[str, Listed], can_read: bool
    ) -> None:
        """Every segment is there, and those fetched before are still as they were."""
        for each in live:
            if each.name not in listing:
                if self._salvage and each.is_text:
                    continue
                raise DamagedError("gap", f"{each.name} is missing")
            is_rewritten = fetched.stamps.get(each.name, listing[each.name].stamp) != listing[each.name].stamp
            if is_rewritten and each.name in loaded and (can_read or not each.is_text):
                self._download(each)

    def _fetch(self, kind: type[Content], segment: Segment) -> Content:
        return unpack(segment, self._download(segment), kind)

    def _fetch_text(self, segment: Segment) -> TextSegment | Segment:
        try:
            return self._fetch(TextSegment, segment)
        except DamagedError:
            if self._salvage:
                return segment
            raise

    def _download(self, segment: Segment) -> bytes:
        is_encrypted = segment.name.endswith(".age")
        limit = segment.size + (segment.size // 4096 + _AGE_HEADER if is_encrypted else 0)
        content = self._storage.read(f"{self._name}/{segment.name}", limit, segment.size)
        if content is None:
            raise DamagedError("gap", f"{segment.name} is missing")
        packed = self._identities.decrypt(segment.name, content) if is_encrypted else content
        if sha256(packed).hexdigest() != segment.digest:
            raise DamagedError("changed", f"{segment.name} is not what was pushed")
        return packed

    def _load(self, fetched: Fetched, wanted: list[Segment], replaced: set[str], is_whole: bool) -> None:
        needed, free = _ROOM * sum(each.unpacked for each in wanted), shutil.disk_usage(self._path.parent).free
        if needed > free:
            raise LedgerError(f"{self._name} needs {needed:,} bytes in {self._path.parent}, and {free:,} are free.")
        try:
            with loading(self._db) as loader:
                for done, _ in enumerate(self._add(loader, fetched, wanted, replaced)):
                    self._progress(done, len(wanted))
                if not is_whole or fetched.lost:
                    loader.list_absent_text()
            fetched.absent = absence_digest(self._db)
        except DamagedError:
            raise
        except (sqlite3.Error, TamperedError, LookupError, ValueError, OverflowError, msgspec.MsgspecError) as error:
            if could_not_run(error):
                raise
            raise DamagedError("changed", f"its segments do not make a ledger: {error!s:.200}") from None

    def _add(self, loader: Loader, fetched: Fetched, wanted: list[Segment], replaced: set[str]) -> Iterator[None]:
        if replaced:
            loader.remove_text(replaced)
            fetched.needs_scrub = True
        for record in in_parallel(partial(self._fetch, RecordSegment), [each for each in wanted if not each.is_text]):
            loader.add_record(record)
            fetched.secrets = fetched.secrets if record.secrets is None else record.secrets
            yield
        for text in in_parallel(self._fetch_text, [each for each in wanted if each.is_text]):
            if isinstance(text, Segment):
                fetched.lost.append(text.name)
            else:
                loader.add_text(text)
            yield

    def _verify(self, fetched: Fetched, pushes: list[Push]) -> None:
        kept = {checkpoint_name(push.number): push.note for push in pushes}
        result = verify_snapshot(self._db, fetched.pin, kept)
        if result.findings:
            is_fork = result.codes() == ["checkpoint_mismatch"]
            raise DamagedError("fork" if is_fork else "changed", describe(result.findings[0]))
        if result.events != fetched.newest.checkpoint.size:
            raise DamagedError("changed", "it has events that no pushed checkpoint covers")
        keys = key_events(self._db)
        taken = {new.seq for old, new in pairwise(keys) if new.intent == "trust" and new.key != old.key}
        sql = "SELECT timestamp FROM events WHERE seq = ?"
        fetched.checkpoint = result.checkpoint or ""
        fetched.new_keys = [str(self._db.execute(sql, (seq,)).fetchone()[0]) for seq in sorted(taken)]
