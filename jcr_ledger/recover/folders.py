"""Recovering a folder, and writing files below one without ever leaving it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from jcr_ledger.errors import InputError
from jcr_ledger.recover.calls import END, Moment
from jcr_ledger.recover.finding import Found, paths_below
from jcr_ledger.recover.history import Recovery
from jcr_ledger.recover.version import Version

# On Windows, a drive, a stream or a device.
_NOT_A_NAME = re.compile(r"\.{0,2}\Z|.*\0" + (r"|.*[:\\]|(?i:con|prn|aux|nul|com\d|lpt\d)\b" * (os.name == "nt")), re.S)


def versions_below(recovery: Recovery, folder: Found, until: Moment | None) -> Iterator[tuple[str, Version]]:
    """Each file's name inside the folder, with its version. One that was moved is left out under its old name."""
    paths = {*folder.below, *_brought_in(recovery, folder)}
    folders = {path[:at] for path in paths for at, letter in enumerate(path) if letter in "/\\"}
    files = [recovery.history(path) for path in sorted(paths - folders) if "*" not in path]
    versions = [history.last() if until is None else history.at(until) for history in files]
    moved = {move for history in files for move in history.origins()}
    for history, version in zip(files, versions, strict=True):
        if version.lost_to and (version.lost_to, history.path) in moved:
            continue
        if version.content is not None or history.was_edited(until or END):
            name = history.path[len(folder.path) :]
            yield (name.replace("\\", "/") if "\\" in folder.path else name).lstrip("/"), version


def _brought_in(recovery: Recovery, folder: Found) -> Iterator[str]:
    """The files that came with a folder that was moved or copied, and were never named in their new place."""
    for path in (folder.path, *folder.below):
        for _, origin in recovery.history(path).origins():
            yield from (path + each[len(origin) :] for each in paths_below(recovery.calls.db, origin))


def place_in(folder: Path, parts: Iterable[str], follows_links: bool = False) -> Path:
    """Where a file goes. The names come from a transcript, so none may lead elsewhere, by `..` or through a link."""
    path = folder
    for part in parts:
        if _NOT_A_NAME.match(part) or "/" in part or part.lower().rstrip(". ") == ".git":
            raise InputError(f"{part!r} is not a name that is safe to write")
        if (path := path / part).is_symlink() and not follows_links:
            raise InputError(f"{path} is a symbolic link")
    return path
