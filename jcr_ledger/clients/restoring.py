"""How a session is put back where its client looks for it. `restore` does the writing."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple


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


class Restorer:
    def home(self) -> Path:
        """The client's folder on this machine."""
        raise NotImplementedError

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        """The main transcript first. Nothing if the session was kept in no format that the client can resume."""
        raise NotImplementedError

    def existing(self, session: KeptSession) -> Iterator[Path]:
        """Other places than its placement where the client still has the main transcript, as in an archive."""
        return iter(())

    def resume_command(self, session: KeptSession) -> list[str]:
        """To be run in the session's folder."""
        raise NotImplementedError
