"""The sessions in a `storage` folder, which has a JSON file for each object.

    session/PROJECT/SESSION.json    message/SESSION/MESSAGE.json            part/MESSAGE/PART.json
    session/info/SESSION.json       session/message/SESSION/MESSAGE.json    session/part/SESSION/MESSAGE/PART.json

The second layout is the older, with one such folder for each project. Each move to a new layout left the old files.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.opencode import items
from jcr_ledger.clients.opencode.items import Item, Stored
from jcr_ledger.clients.opencode.places import FORMAT, STORAGE
from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.records import Json, obj, string
from jcr_ledger.errors import InputError


class _Session(NamedTuple):
    file: Path
    data: Json

    @property
    def is_per_project(self) -> bool:
        return self.file.parent.name == "info"

    @property
    def messages(self) -> Path:
        return self.file.parents[1 if self.is_per_project else 2] / "message" / self.file.stem

    def parts(self, message_id: str) -> Path:
        above = self.file.parents
        return (
            above[1] / "part" / self.file.stem / message_id if self.is_per_project else above[2] / "part" / message_id
        )

    def stamp(self) -> str:
        messages = _files(self.messages)
        parts = (part for each in messages for part in _files(self.parts(each.stem)))
        count = size = times = 0
        for file in (self.file, *messages, *parts):
            with suppress(FileNotFoundError):
                status = file.stat()
                count, size, times = count + 1, size + status.st_size, times + status.st_mtime_ns
        return f"{count} {size} {times}"


def sources(folder: Path) -> Iterator[ItemSource]:
    stored = {file: Stored.of(file.stem, file.read_bytes()) for file in sorted(folder.glob("session/*/ses_*.json"))}
    sessions = [_Session(file, {**obj(each.data), "id": each.id}) for file, each in stored.items()]
    parents = {each.file.stem: string(each.data.get("parentID")) or None for each in sessions}
    is_left_behind = _is_left_behind(folder)
    for session in sessions:
        identity = items.identity_of(session.file.stem, parents)
        read = partial(_items, session, identity, sessions)
        yield ItemSource(FORMAT, identity, session.stamp(), read, is_left_behind)
    if damaged := [file for file, each in stored.items() if isinstance(each.data, bytes)]:
        raise InputError(f"{damaged[0]}: not a JSON object, so its session has no title, folder or parent")


def _is_left_behind(folder: Path) -> bool:
    data = folder.parents[2] if folder.parent.parent.name == "project" else folder.parent
    return any(data.glob("opencode*.db")) or (folder != data / STORAGE and (data / STORAGE).is_dir())


def _files(folder: Path) -> list[Path]:
    try:
        return sorted((file for file in folder.iterdir() if file.suffix == ".json"), key=str)
    except FileNotFoundError:
        return []


def _read(folder: Path) -> Iterator[Stored]:
    for file in _files(folder):
        with suppress(FileNotFoundError):
            yield Stored.of(file.stem, file.read_bytes())


def _items(session: _Session, identity: Identity, everyone: list[_Session]) -> Iterator[Item]:
    yield items.session_item(session.data, identity)
    messages = sorted(_read(session.messages), key=lambda each: (items.created(each.data), each.id))
    if copied := items.last_copied(session.data, messages):
        yield items.fork_item(_origin(session, copied, everyone))
    newest_reply = items.replies_before(messages)
    for message in messages:
        yield from items.message_items(message, _read(session.parts(message.id)), newest_reply)


def _origin(fork: _Session, copied: int, everyone: list[_Session]) -> str | None:
    """The oldest session of the project that has a message of that time."""
    earlier = [each for each in everyone if each.file.parent == fork.file.parent and items.created(each.data) <= copied]
    for session in sorted(earlier, key=lambda each: items.created(each.data)):
        was_in_use = items.milliseconds(obj(session.data.get("time")).get("updated")) >= copied - 3_600_000
        if was_in_use and any(items.created(each.data) == copied for each in _read(session.messages)):
            return session.file.stem
    return None
