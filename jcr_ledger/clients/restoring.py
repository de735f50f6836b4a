"""How a session is put back where its client looks for it. `restore` does the writing."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from jcr_ledger.clients.records import Json, as_json, parse_line

NO_MEDIA = "[An image or document was here. It was not kept.]"


class KeptFile(NamedTuple):
    """The newest version of one of a session's sources. The user's name is back in its path and in its lines."""

    format: str
    agent: str | None
    # Where it was last imported from, with `/` between folders. That may be a copy, a pipe or another machine.
    path: PurePosixPath
    # Each with its line ending. For an `ItemSource`, a line for each state that an item has been in.
    lines: Callable[[], Iterator[bytes]]


class KeptSession(NamedTuple):
    id: str
    # The folder that it started in.
    folder: str | None
    # As `2026-01-31T09:30:00.000Z`.
    started_at: str | None
    # The main transcript comes first. What `hook` and `proxy` recorded is left out.
    files: list[KeptFile]


class Placement(NamedTuple):
    """A file to create. `restore` refuses a path outside `Restorer.home`, and never replaces a file."""

    path: Path
    # The source that it is, so that the next import knows it. None for one that the client needs and we never import.
    source: KeptFile | None
    # Its bytes, if they are not the source's lines.
    content: bytes | None = None


def with_media_as_text(line: bytes, as_text: Callable[[Json], Json | None]) -> bytes:
    """`as_text` is given each object that holds the digest of an image, and returns what is to take its place."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(changed, value))
        if isinstance(value, dict) and "[media sha256:" in as_json(value):
            return as_text(value) or {name: changed(each) for name, each in value.items()}
        return value

    records, damage = parse_line(line)
    return line if damage or len(records) != 1 else as_json(changed(records[0])).encode() + b"\n"


class Restorer:
    def home(self) -> Path:
        """The client's folder on this machine."""
        raise NotImplementedError

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        """The main transcript first. Nothing if the session was kept in no format that the client can resume."""
        raise NotImplementedError

    def needs(self, session: KeptSession) -> Iterator[str]:
        """The ids of other sessions that the client reads in order to resume this one."""
        return iter(())

    def existing(self, session: KeptSession) -> Iterator[Path]:
        """Other places than its placement where the client still has the main transcript, as in an archive."""
        return iter(())

    def without_media(self, line: bytes) -> bytes:
        """With words in place of each image. Only its digest is kept, which a model's server would refuse."""
        return line

    def resume_command(self, session: KeptSession) -> list[str]:
        """To be run in the session's folder."""
        raise NotImplementedError
