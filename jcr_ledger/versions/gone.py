"""Sessions that only the ledger still has. Unlike `on_disk.py`, this compares no contents, so it is quick."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

from jcr_ledger.clients.reader import UUID
from jcr_ledger.clients.registry import ANY_CLIENT
from jcr_ledger.errors import InputError
from jcr_ledger.sources.discovery import default_roots, discover
from jcr_ledger.sources.inputs import READ_ERRORS, Input
from jcr_ledger.sources.moves import files_at
from jcr_ledger.sources.stores import store_owner
from jcr_ledger.versions.states import is_spooled

_MAIN_FILES = """
    SELECT DISTINCT v.session_id, v.source_id, v.format, v.path FROM versions v JOIN snapshots s USING (seq)
    WHERE v.session_id IN (SELECT value FROM json_each(?)) AND v.agent_id IS NULL AND v.client <> ?
      AND NOT s.is_document
"""


def without_transcript(db: sqlite3.Connection, session_ids: Iterable[str]) -> set[str]:
    """Of these sessions, those that were read from files of which none is left."""
    places = defaultdict(list)
    for session_id, source_id, format_name, path in db.execute(_MAIN_FILES, (json.dumps([*session_ids]), ANY_CLIENT)):
        if path and PurePath(path).is_absolute() and not is_spooled(source_id, format_name, session_id):
            places[session_id].append((source_id, path))
    files, held, in_clients_folders = cache(files_at), cache(_held_in), cache(_in_clients_folders)

    def is_there(source_id: str, path: str) -> bool:
        if found := files(path):
            return any((sources := held(file)) is None or source_id in sources for file in found)
        # A client may archive or compress a transcript, and keep the name.
        return _stem(path) in in_clients_folders()

    return {session_id for session_id, seen in places.items() if not any(is_there(*each) for each in seen)}


def _stem(path: str | Path) -> str:
    return PurePath(path).name.partition(".")[0]


def _in_clients_folders() -> set[str]:
    """Only names with an id in them, since any other says nothing of a session."""
    found = discover(str(root) for root in default_roots() if root.is_dir()).candidates.values()
    return {stem for each in found if each.input.path and UUID.search(stem := _stem(each.input.path))}


def _held_in(file: Path) -> set[str] | None:
    """The sources in a client's database. None for any other file, or one that cannot be read now."""
    if not store_owner(file):
        return None
    from jcr_ledger.importer.planning import sources_in

    try:
        return {source.id for source, _ in sources_in(Input(str(file), file))}
    except (InputError, *READ_ERRORS):
        return None
