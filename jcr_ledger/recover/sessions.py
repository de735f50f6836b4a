"""Putting a session's files back where its client looks for them."""

import os
import re
import shlex
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.registry import all_clients, client_named, format_named
from jcr_ledger.clients.restoring import KeptFile, KeptSession, Placement, Restorer
from jcr_ledger.errors import InputError
from jcr_ledger.importer.run import Importer
from jcr_ledger.privacy.mentions import PLACEHOLDER
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.recover.folders import place_in
from jcr_ledger.recover.user_name import user_name, with_name
from jcr_ledger.share.output import write_output
from jcr_ledger.share.transcript import lines_of
from jcr_ledger.sources.ancestry import kept_lines
from jcr_ledger.sources.discovery import Found, discover
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.moves import files_at
from jcr_ledger.store.writer import Writer
from jcr_ledger.verify.session import OpenSession
from jcr_ledger.versions.states import State, pick, states_of

_MEDIA_NOTE = re.compile(rb"\[media sha256:\w+ \d+ bytes\]\s*")
_MAIN_FILES = """
    SELECT v.session_id, v.format, v.path FROM versions v JOIN summary_sessions s USING (session_id)
    WHERE v.agent_id IS NULL AND s.client = ? GROUP BY v.session_id, v.format, v.path ORDER BY s.started_at
"""


@dataclass
class Restoration:
    """What is to be put back of one session, and afterwards what was."""

    session: KeptSession
    client: Client
    restorer: Restorer
    placements: list[Placement]
    # The main transcript, if the client still has it.
    existing: Path | None
    written: list[Path] = field(default_factory=list)
    placeholders: set[str] = field(default_factory=set)

    @property
    def resume_command(self) -> str:
        command = shlex.join(self.restorer.resume_command(self.session))
        return f"cd {shlex.quote(self.session.folder)} && {command}" if self.session.folder else command


def missing_sessions(db: sqlite3.Connection) -> Iterator[str]:
    """Those of a client that can take them back, whose main transcript is nowhere that it was imported from."""
    for client in (each for each in all_clients() if each.restorer):
        is_there: dict[str, bool] = {}
        for session_id, format_name, path in db.execute(_MAIN_FILES, (client.name,)):
            if format_named(format_name).is_first_hand:
                is_there[session_id] = is_there.get(session_id, False) or bool(path and files_at(path))
        yield from (session_id for session_id, found in is_there.items() if not found)


def needed_first(db: sqlite3.Connection, restoration: Restoration) -> list[str]:
    """The sessions in the ledger without which the client cannot resume this one."""
    sql = "SELECT 1 FROM summary_sessions WHERE session_id = ?"
    return [each for each in restoration.restorer.needs(restoration.session) if db.execute(sql, (each,)).fetchone()]


def plan(opened: OpenSession, marker: Marker, user: str | None) -> Restoration:
    """Raises `InputError`, which says why the session cannot be restored."""
    sql = "SELECT client, project, started_at FROM sessions WHERE session_id = ?"
    client_name, folder, started_at = opened.db.execute(sql, (opened.id,)).fetchone()
    client = client_named(client_name)
    instead = f"`jcr-ledger export {opened.id} -o session.html` writes it for reading."
    if (restorer := client.restorer) is None:
        raise InputError(
            f"Session {opened.id} cannot be restored: {client.title} cannot take a session back. {instead}"
        )
    states = [state for state in states_of(opened) if not state.is_spooled]
    newest = {state.snapshot.source_id: state for state in states}
    main = pick(states, None) if states else None
    name = user or user_name(folder, kept_lines(main.history, main.snapshot) if main else (), marker)
    ordered = sorted(newest.values(), key=lambda state: (state is not main, state.number))
    files = [_kept_file(state, name, restorer) for state in ordered if not _is_only_a_note(state)]
    session = KeptSession(opened.id, folder and _named(folder, name), started_at, files)
    if not (placements := list(restorer.placements(session))):
        raise InputError(f"Session {opened.id} cannot be restored: its own transcript was never imported. {instead}")
    home = restorer.home()
    for each in placements:
        if not each.path.is_relative_to(home):
            raise InputError(f"Session {opened.id} cannot be restored: {each.path} is outside {home}.")
        place_in(home, each.path.relative_to(home).parts, follows_links=True)
    existing = placements[0].path if os.path.lexists(placements[0].path) else next(restorer.existing(session), None)
    return Restoration(session, client, restorer, placements, existing)


def _named(path: str, name: str) -> str:
    return with_name(path.encode(), name).decode()


def _is_only_a_note(state: State) -> bool:
    """Of a picture or the like, the ledger keeps only a digest."""
    return bool(state.snapshot.is_document) and any(_MEDIA_NOTE.fullmatch(lines) for _, lines in state.chunks())


def _kept_file(state: State, name: str, restorer: Restorer) -> KeptFile:
    path = PurePosixPath(_named(state.path or "", name).replace("\\", "/"))
    return KeptFile(state.snapshot.format, state.snapshot.agent_id, path, partial(_lines, state, name, restorer))


def _lines(state: State, name: str, restorer: Restorer) -> Iterator[bytes]:
    is_side_file = format_named(state.snapshot.format).is_side_file
    for line in lines_of(state):
        has_media = b"[media sha256:" in line and not is_side_file
        yield with_name(restorer.without_media(line) if has_media else line, name)


def put_back(restoration: Restoration, writer: Writer, privacy: Privacy) -> None:
    """Write the files that are not there, and record them. The writer's lock keeps any import from coming between."""
    if restoration.existing not in (None, restoration.placements[0].path):
        return
    ours: list[Placement] = []
    try:
        # The main transcript comes last, so that a session that was restored in part still counts as missing.
        for each in reversed(restoration.placements):
            if os.path.lexists(each.path):
                # A restore that was interrupted may have written it, and not yet recorded that.
                ours += [each] if _holds(each) else []
                continue
            each.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_output(each.path, _noting_placeholders(each, restoration.placeholders), force=False)
            restoration.written.insert(0, each.path)
            ours.append(each)
    finally:
        _record([each for each in ours if each.source], writer, privacy)


def _content(placement: Placement) -> Iterator[bytes]:
    if placement.content is None and placement.source:
        return placement.source.lines()
    return iter([placement.content or b""])


def _noting_placeholders(placement: Placement, placeholders: set[str]) -> Iterator[bytes]:
    for line in _content(placement):
        placeholders.update(PLACEHOLDER.findall(line.decode(errors="replace")))
        yield line


def _holds(placement: Placement) -> bool:
    if not placement.path.is_file():
        return False
    with placement.path.open("rb") as file:
        return all(file.read(len(line)) == line for line in _content(placement)) and not file.read(1)


def _record(placements: list[Placement], writer: Writer, privacy: Privacy) -> None:
    """Their bytes differ from the originals wherever something was redacted, which an import would call a rewrite."""
    paths = {each.path.resolve() for each in placements}
    found = discover(map(str, paths)).candidates.items()
    candidates = {
        key: replace(each, input=replace(each.input, is_put_back=True), is_named=False)
        for key, each in found
        if each.input.path and each.input.path.resolve() in paths
    }
    if candidates and (errors := Importer(writer, privacy).run(Found(candidates)).errors):
        raise InputError(f"The files were put back, but could not be recorded: {errors[0]}")
