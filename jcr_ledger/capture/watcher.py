"""Importing transcripts as they grow.

The system says which paths changed, `discovery` says which files those are, and the importer does the rest.
Notifications can be lost, and some file systems send none, so now and then every file gets a `stat` as well.
Between imports the watcher holds neither the ledger nor its lock.
"""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import watchfiles

from jcr_ledger.access.writing import writing
from jcr_ledger.capture.presence import present
from jcr_ledger.erase.catching_up import catch_up
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.importer.report import Report
from jcr_ledger.importer.run import Importer, OtherFiles
from jcr_ledger.places import Places
from jcr_ledger.sources import spool
from jcr_ledger.sources.discovery import Candidate, Found, default_roots, discover, discover_changes
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.sources.stores import file_stamp, store_owner
from jcr_ledger.stamps import database_stamp, path_stamp
from jcr_ledger.trust.pins import pin_path

TICK_SECONDS = 0.5
RETRY_SECONDS = 2.0
# A look at every file is followed by a rest this many times as long, which bounds the idle cost.
REST_PER_SWEEP = 300
MIN_REST_SECONDS = 1.0
# A file that grew shorter may be in the middle of being copied. It waits until it has been still for this long,
# but no longer than the limit in all. The ledger has what it held, so nothing is lost meanwhile.
SETTLE_SECONDS, SETTLE_LIMIT_SECONDS = 2.0, 60.0


class _Tried(NamedTuple):
    stamp: str
    size: int


class _Shrunk(NamedTuple):
    """A file that grew shorter: when that was first seen, and when it last changed."""

    candidate: Candidate
    stamp: str
    since: float
    changed: float


class _PutOffError(Exception):
    """Leaves an import for later. What it had committed stays."""


def _put_off() -> None:
    raise _PutOffError


class Watcher:
    """Follows `paths`, or else the clients' own folders. None of them has to exist yet."""

    def __init__(
        self,
        places: Places,
        paths: Sequence[str] = (),
        on_import: Callable[[Report], None] = lambda report: None,
        on_error: Callable[[str], None] = lambda message: None,
        others: OtherFiles | None = None,
    ) -> None:
        self._paths = list(paths)
        self.roots = self._find_roots()
        self._places, self._on_import, self._on_error = places, on_import, on_error
        self._others = others
        self._stopping = Event()
        # How each file stood when it was last tried, so that one that cannot be read is not tried again and again.
        self._tried: dict[object, _Tried] = {}
        self._due = Found()
        self._stamps_due: dict[object, _Tried] = {}
        self._shrunk: dict[object, _Shrunk] = {}
        self._told: set[str] = set()
        # Why imports fail just now, if they do.
        self.failure: str | None = None
        self.has_imported = False
        # How the ledger and its pin stood after the last import.
        self.ledger_stamps = ("", "")
        self._next_sweep = self._next_import = 0.0

    def stop(self) -> None:
        """Safe to call from another thread or a signal handler."""
        self._stopping.set()

    def run(self, on_tick: Callable[[], None] = lambda: None) -> None:
        """Import until stopped. Only a ledger that must not be written to ends it early, with `TamperedError`."""
        with present(self._places, watches_clients=not self._paths):
            while not self._stopping.is_set():
                self._follow(self._existing_roots(), on_tick)

    def _find_roots(self) -> list[str]:
        """A client can make a new root for each session, so they are looked up again with each sweep."""
        return self._paths or [str(root) for root in default_roots()]

    def _existing_roots(self) -> dict[str, int]:
        """The roots that exist. A folder that is replaced needs watching anew, so each comes with its inode."""
        existing = {}
        for root in self.roots:
            with suppress(OSError):
                existing[root] = Path(root).stat().st_ino
        return existing

    def _follow(self, existing: dict[str, int], on_tick: Callable[[], None]) -> None:
        # The first sweep comes after the first tick, by when no change can go unnoticed.
        self._next_sweep = 0.0
        folders = {Path(root).resolve() for root in existing if Path(root).is_dir()}
        # A store gets no notifications. A database's log comes and goes beside it, so it is looked at with each tick,
        # and a folder of many small files would use up the system's watches, so it waits for a sweep.
        stores = [root for root in existing if store_owner(Path(root).resolve())]
        has_database = any(Path(root).is_file() for root in stores)
        with closing(self._ticks([root for root in existing if root not in stores])) as ticks:
            for changed in ticks:
                if is_due := time.monotonic() >= self._next_sweep:
                    self.roots = self._find_roots()
                if self._existing_roots() != existing or changed & folders:
                    return
                if is_due:
                    self._sweep(list(existing))
                elif changed or has_database:
                    self._note(discover_changes(existing, changed))
                self._release_settled()
                if self._has_work() and time.monotonic() >= self._next_import:
                    self._import()
                on_tick()

    def _ticks(self, roots: list[str]) -> Generator[set[Path], None, None]:
        """The paths that changed, at least once a tick."""
        tick = int(TICK_SECONDS * 1000)
        try:
            for changes in watchfiles.watch(
                *(Path(root).resolve() for root in roots),
                watch_filter=None,
                debounce=tick,
                step=100,
                rust_timeout=tick,
                yield_on_timeout=True,
                stop_event=self._stopping,
                # Its own polling compares only modification times, and never rests.
                force_polling=False,
                ignore_permission_denied=True,
            ):
                yield {Path(path) for _, path in changes}
        except FileNotFoundError:
            self._stopping.wait(TICK_SECONDS)
        except (OSError, RuntimeError) as error:
            self._tell(f"The system does not report changes ({error}), so they may take longer to be noticed.")
            while not self._stopping.wait(TICK_SECONDS):
                yield set()

    def _sweep(self, roots: list[str]) -> None:
        started = time.thread_time()
        found = discover(roots)
        self._tried = {key: tried for key, tried in self._tried.items() if key in found.candidates}
        self._note(found)
        self._next_sweep = time.monotonic() + max(MIN_REST_SECONDS, REST_PER_SWEEP * (time.thread_time() - started))

    def _note(self, found: Found) -> None:
        for error in found.errors:
            self._tell(error)
        for key, candidate in found.candidates.items():
            if candidate.stat is None:
                continue
            path, tried = candidate.input.path, self._tried.get(key)
            now = _Tried(file_stamp(path, candidate.stat), candidate.stat.st_size)
            if tried and now.size < tried.size and not store_owner(path):
                self._hold_back(key, candidate, now.stamp)
            elif now != tried:
                self._shrunk.pop(key, None)
                self._due.candidates[key], self._stamps_due[key] = candidate, now

    def _hold_back(self, key: object, candidate: Candidate, stamp: str) -> None:
        now, before = time.monotonic(), self._shrunk.get(key)
        self._due.candidates.pop(key, None)
        self._stamps_due.pop(key, None)
        if before is None or before.stamp != stamp:
            self._shrunk[key] = _Shrunk(candidate, stamp, before.since if before else now, now)

    def _release_settled(self) -> None:
        now = time.monotonic()
        for key, each in list(self._shrunk.items()):
            if now > each.changed + SETTLE_SECONDS or now > each.since + SETTLE_LIMIT_SECONDS:
                self._tried.pop(key, None)
                self._note(Found({key: each.candidate}))

    def _has_work(self) -> bool:
        """An import with no files still checks a ledger that something else has changed against its pin."""
        if self._due.candidates or self.failure or not self.has_imported:
            return True
        return spool.has_news(self._places.spool) or self._stamp_ledger() != self.ledger_stamps

    def _stamp_ledger(self) -> tuple[str, str]:
        return database_stamp(self._places.ledger), path_stamp(pin_path(self._places))

    def _import(self) -> None:
        try:
            # Read each time, so that a new redaction pattern needs no restart.
            privacy = load_privacy(self._places.config)
            with writing(self._places, on_wait=_put_off) as writer:
                importer = Importer(writer, privacy, self._places)
                catch_up(writer, self._places, importer.report, self._check_for_stop)
                report = importer.run(self._due, self._check_for_stop, self._others)
        except _PutOffError:
            return
        except TamperedError:
            raise
        except (LedgerError, OSError) as error:
            if str(error) != self.failure:
                self._on_error(str(error))
            self.failure, self._next_import = str(error), time.monotonic() + RETRY_SECONDS
            return
        self.failure, self.ledger_stamps = None, self._stamp_ledger()
        due, self._due = self._due.candidates, Found()
        self._tried, self._stamps_due = self._tried | self._stamps_due, {}
        vanished = tuple(f"{each.input.label}: " for each in due.values() if report.errors and each.has_vanished())
        for message in report.errors:
            if not message.startswith(vanished):
                self._tell(message)
        if report.events or not self.has_imported:
            self._on_import(report)
        self.has_imported = True

    def _check_for_stop(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            _put_off()

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._on_error(message)


@contextmanager
def watching(
    places: Places,
    paths: Sequence[str] = (),
    on_import: Callable[[Report], None] = lambda report: None,
    on_error: Callable[[str], None] = lambda message: None,
) -> Iterator[None]:
    """Watch in a background thread while the block runs."""
    watcher = Watcher(places, paths, on_import, on_error)

    def run() -> None:
        try:
            watcher.run()
        except TamperedError as error:
            on_error(str(error))

    thread = Thread(target=run, name="watcher", daemon=True)
    thread.start()
    try:
        yield
    finally:
        watcher.stop()
        thread.join()
