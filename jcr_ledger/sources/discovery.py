"""Finding the files that may be transcripts or belong to one."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from jcr_ledger.clients.registry import all_clients, session_folder
from jcr_ledger.sources.inputs import Input, Spool
from jcr_ledger.sources.stores import LOG_SUFFIX, store_owner
from jcr_ledger.stamps import NEVER_ENTERED

if TYPE_CHECKING:
    from jcr_ledger.sources.identity import Source

_LIKELY = (".jsonl", ".ndjson", ".jsonl.zst", ".jsonl.gz")
_POSSIBLE = (*_LIKELY, ".json", ".log", ".txt", ".out", ".zst", ".json.gz", ".ndjson.gz", ".log.gz", ".jcrpack")


@dataclass(frozen=True)
class Candidate:
    input: Input
    stat: os.stat_result | None = None
    # The user named it, so it is an error if it is no transcript.
    is_named: bool = False
    # It is wanted only if it belongs to this named transcript.
    beside: Path | None = None
    # A part of the spool is known by its name, whatever it holds.
    source: "Source | None" = None

    @property
    def is_likely(self) -> bool:
        return self.input.label.endswith(_LIKELY)

    def has_vanished(self) -> bool:
        return self.input.path is not None and not os.path.lexists(self.input.path)


@dataclass
class Found:
    candidates: dict[object, Candidate] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)


def default_roots() -> list[Path]:
    """Where the clients keep transcripts. A folder set in the environment replaces the usual ones."""
    return [root for client in all_clients() for root in client.roots()]


def discover(names: Iterable[str]) -> Found:
    """Each real file once, however many names and links lead to it."""
    found, entered = Found(), set[str]()
    for name in names:
        try:
            for candidate in _expand(name, found, entered):
                key = candidate.input.path or name
                if candidate.is_named or key not in found.candidates or found.candidates[key].beside:
                    found.candidates[key] = candidate
        except OSError as error:
            found.errors.append(f"{name}: {error.strerror}")
    return found


def discover_changes(names: Iterable[str], changed: Iterable[Path]) -> Found:
    """What `discover` would find among the paths that changed, without looking at the rest of each folder."""
    roots = {name: Path(name).resolve() for name in names}
    found = discover(name for name, root in roots.items() if root.is_file())
    folders, entered = [(name, root) for name, root in roots.items() if root.is_dir()], set[str]()
    for path in set(map(_file_or_store, changed)):
        for name, root in folders:
            if path.is_relative_to(root) and all(map(_may_enter, inside := path.relative_to(root).parts)):
                takes_all = session_folder(path) is not None
                label, folder = str(Path(name, *inside)), Path(os.path.realpath(path.parent))
                for candidate in _visit(label, path, folder, takes_all, found, entered):
                    found.candidates.setdefault(candidate.input.path, candidate)
    return found


def _file_or_store(changed: Path) -> Path:
    path = Path(str(changed).removesuffix(LOG_SUFFIX))
    return next(filter(store_owner, path.parents), path)


def _may_be_transcript(name: str) -> bool:
    return name.endswith(_POSSIBLE) or any(client.is_set_aside(name) for client in all_clients())


def _may_enter(folder_name: str) -> bool:
    # A spool is imported only by its own ledger, which then empties it.
    return folder_name not in NEVER_ENTERED and not folder_name.endswith(".spool")


def _expand(name: str, found: Found, entered: set[str]) -> Iterator[Candidate]:
    if name == "-":
        yield Candidate(Input("standard input", Spool(sys.stdin.buffer)), is_named=True)
        return
    path = Path(name)
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        found.folders.append(name)
        yield from _walk(name, path.resolve(), found, entered)
    elif not stat.S_ISREG(status.st_mode):
        with path.open("rb") as pipe:
            yield Candidate(Input(name, Spool(pipe)), is_named=True)
    else:
        real = path.resolve()
        yield Candidate(Input(name, real), status, is_named=True)
        for other, is_certain in (each for client in all_clients() for each in client.companions(real)):
            if other.is_dir():
                yield from _walk(str(other), other, found, entered)
            elif other.is_file():
                yield Candidate(Input(str(other), other.resolve()), other.stat(), beside=None if is_certain else real)


def _walk(label: str, folder: Path, found: Found, entered: set[str]) -> Iterator[Candidate]:
    if str(folder) in entered:
        return
    entered.add(str(folder))
    if store_owner(folder):
        yield Candidate(Input(label, folder), folder.stat())
        return
    takes_all = session_folder(folder / "file") is not None
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except FileNotFoundError:
        return
    except OSError as error:
        found.errors.append(f"{label}: {error.strerror}")
        return
    for entry in entries:
        yield from _visit(f"{label.rstrip(os.sep)}{os.sep}{entry.name}", entry, folder, takes_all, found, entered)


def _visit(
    label: str, entry: os.DirEntry[str] | Path, folder: Path, takes_all: bool, found: Found, entered: set[str]
) -> Iterator[Candidate]:
    try:
        real = Path(entry).resolve() if entry.is_symlink() else folder / entry.name
        if entry.is_dir():
            if _may_enter(entry.name):
                yield from _walk(label, real, found, entered)
        elif entry.is_file() and (takes_all or _may_be_transcript(entry.name) or store_owner(real)):
            yield Candidate(Input(label, real), entry.stat())
    except (FileNotFoundError, RuntimeError):
        pass  # It vanished meanwhile, or is a link that leads nowhere.
    except OSError as error:
        found.errors.append(f"{label}: {error.strerror}")
