"""A session's versions: each state that an import found one of its sources in."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from jcr_ledger.clients.contract import Role
from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.registry import format_named
from jcr_ledger.errors import InputError, TamperedError
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.sources import spool
from jcr_ledger.sources.ancestry import Ancestry
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.trust.notes import read_checkpoint
from jcr_ledger.verify.session import OpenSession


def is_spooled(source_id: str, format_name: str, session_id: str) -> bool:
    """What `hook` and `proxy` record only ever grows, and has no file that lasts."""
    return source_id == Source(format_name, Identity(session_id, None, spool.SEGMENT)).id


@dataclass(frozen=True)
class State:
    """`number` counts from 1 over all of the session's sources."""

    history: History
    number: int
    snapshot: Snapshot
    path: str | None
    imported_at: str | None

    @property
    def name(self) -> str:
        return f"{self.history.session_id}@{self.number}"

    @property
    def is_spooled(self) -> bool:
        return is_spooled(self.snapshot.source_id, self.snapshot.format, self.history.session_id)

    def snapshots(self) -> list[Snapshot]:
        """The imports that made up this state."""
        every = (each.snapshot for each in self.history.of_version(self.snapshot.source_id, self.snapshot.version))
        return [each for each in every if each.purpose == "import" and each.bytes_read <= self.snapshot.bytes_read]

    def chunks(self) -> Iterator[tuple[Snapshot, bytes]]:
        for recorded, lines in self.history.chunks(self.snapshot.source_id, self.snapshot.version):
            if recorded.snapshot.bytes_read > self.snapshot.bytes_read:
                return
            yield recorded.snapshot, lines


def states_of(session: OpenSession) -> list[State]:
    if session.check.finding or not session.check.checkpoint:
        detail = session.check.finding.detail if session.check.finding else "it has no checkpoint"
        raise TamperedError(f"Session {session.id} is broken: {detail}. Run `jcr-ledger verify`.")
    history = History(session.db, read_checkpoint(session.check.checkpoint), session.id)
    recorded = {each.seq: each.snapshot for snapshots in history.sources.values() for each in snapshots}
    rows = session.db.execute(
        "SELECT seq, path, imported_at FROM versions WHERE session_id = ? ORDER BY seq", (session.id,)
    )
    return [State(history, number, recorded[seq], path, time) for number, (seq, path, time) in enumerate(rows, 1)]


def previous(states: list[State]) -> dict[int, State]:
    """By number, the state that each one's file was in before. A copy that grew apart may have none."""
    earlier: defaultdict[tuple[str, int], list[State]] = defaultdict(list)
    found = {}
    for state in states:
        snapshot = state.snapshot
        if own := earlier[snapshot.source_id, snapshot.version]:
            found[state.number] = own[-1]
        elif snapshot.version > 1:
            ancestry = Ancestry(state.history, snapshot.source_id)
            origin = ancestry.origins[snapshot.version]
            others = earlier[snapshot.source_id, origin.version]
            held = [each for each in others if each.snapshot.lines <= origin.lines]
            if before := held or ([] if ancestry.change(snapshot.version) == "diverged" else others[:1]):
                found[state.number] = before[-1]
        own.append(state)
    return found


def pick(states: list[State], version: str | None) -> State:
    """A version by its number or the start of its fingerprint, or else the newest of the main transcript."""
    if version is None:

        def rank(state: State) -> tuple[bool, bool, bool, int]:
            kind = format_named(state.snapshot.format)
            return kind.role < Role.PLACED, state.snapshot.agent_id is None, kind.is_first_hand, state.number

        found = sorted(states, key=rank)
    else:
        found = [state for state in states if str(state.number) == version]
        found = found or [each for each in states if len(version) > 5 and each.snapshot.fingerprint.startswith(version)]
    if not found:
        raise InputError(f"The session has no version {version or 'yet'}. `jcr-ledger versions` lists them.")
    return found[-1]


def session_with(db: sqlite3.Connection, fingerprint: str) -> str | None:
    """The session that has a version whose fingerprint starts so."""
    sql = "SELECT session_id FROM versions WHERE substr(fingerprint, 1, length(?1)) = ?1 LIMIT 1"
    return next((str(row[0]) for row in db.execute(sql, (fingerprint,))), None)
