"""Telling from metadata alone that files have changed. This loads nothing slow, since it is asked before all else."""

import os
from collections.abc import Iterator

# Folders that hold no transcripts.
NEVER_ENTERED = frozenset({".git", "node_modules", ".venv", "__pycache__"})
# Running the code writes the first, and reading a database the second.
_CHANGED_BY_READING = ("__pycache__", ".db-shm")


def stamp_of(status: os.stat_result) -> str:
    # The change time gives away a rewrite that keeps size and modification time.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def path_stamp(path: str | os.PathLike[str]) -> str:
    """Empty if nothing is there."""
    try:
        return stamp_of(os.stat(path))  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return ""


def database_stamp(path: str | os.PathLike[str]) -> str:
    """SQLite writes to a log beside the file. Any reader may leave an empty one."""
    log = path_stamp(f"{path}-wal")
    return path_stamp(path) + ("" if not log or log.startswith("0 ") else f" {log}")


def tree_stamps(folder: str, passed_over: frozenset[str] = frozenset()) -> Iterator[str]:
    """A line for each file and folder below `folder`, following links. Raises `OSError` if one cannot be looked at."""
    waiting, linked = [folder], set()
    while waiting:
        for entry in os.scandir(waiting.pop()):
            if entry.name in passed_over or entry.name.endswith(_CHANGED_BY_READING):
                continue
            if entry.is_symlink():
                real = os.path.realpath(entry.path)
                yield f"{entry.path} {real} {database_stamp(real)}"
                if entry.is_dir() and real not in linked:
                    linked.add(real)
                    waiting.append(real)
            elif entry.is_dir():
                yield entry.path
                waiting.append(entry.path)
            elif (status := entry.stat()).st_size or not entry.name.endswith("-wal"):
                yield f"{entry.path} {stamp_of(status)}"


def code_stamps() -> list[str]:
    """Differs once this package is upgraded or edited, and so with any new reader, redactor or derivation."""
    return list(tree_stamps(os.path.dirname(__file__)))  # noqa: PTH120
