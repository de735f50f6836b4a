"""Paths as the agent's machine spelled them, whichever system reads the transcript."""

import ntpath
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_GIT_BASH_DRIVE = re.compile(r"/([A-Za-z])(?:/|\Z)")
_VERSIONED = re.compile(r"(?<=python)[\d.]+\Z|\.exe\Z|(?<=.)@[\w.^~-]+\Z")
_HOME = re.compile(
    r"(?:(?:[a-z]:|(?:/mnt)?/[a-z]|/var|/usr|/export)?[\\/](?:home|users)[\\/](?!(?:shared|public|linuxbrew)\b)[^\\/]+"
    r"|/root)(?![^\\/])",
    re.IGNORECASE,
)


def from_uri(path: str) -> str:
    """Codex writes some folders as `file:` URIs."""
    if not path.startswith("file://"):
        return path
    path = unquote(path.removeprefix("file://"))
    return path[1:] if _WINDOWS.match(path, 1) else path


def is_windows(path: str | None) -> bool:
    return path is not None and _WINDOWS.match(path) is not None


@lru_cache(maxsize=512)
def resolve(path: str, cwd: str | None) -> str:
    """The path made absolute where the working folder is known. No link is followed."""
    if is_windows(cwd) and (drive := _GIT_BASH_DRIVE.match(path)):
        path = f"{drive[1].upper()}:/{path[drive.end() :]}"
    if is_windows(path) or (is_windows(cwd) and not path.startswith(("/", "~"))):
        return ntpath.normpath(ntpath.join(cwd or "", path))
    joined = path if path.startswith("~") else posixpath.join(cwd or "", path)
    if joined.startswith("~"):
        home, _, rest = joined.replace("\\", "/").partition("/")
        rest = posixpath.normpath(rest.lstrip("/"))
        if rest.split("/")[0] == "..":
            # Above a home folder that is not known. The usual ones lie two levels down.
            return posixpath.normpath(f"/home/[user]/{rest}")
        return home if rest == "." else f"{home}/{rest}"
    return posixpath.normpath("/" + joined.lstrip("/") if joined.startswith("//") else joined)


@lru_cache(maxsize=64)
def home_of(path: str | None) -> str | None:
    """The home folder that a path lies in, if it is in one of the usual places."""
    home = _HOME.match(path or "")
    return home[0] if home else None


def base_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


@lru_cache(maxsize=256)
def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is `python`, and `prisma@latest` is `prisma`."""
    return _VERSIONED.sub("", base_name(word).lower())


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or _WINDOWS.match(path) is not None


def parents(path: str) -> Iterator[str]:
    for separator in re.finditer(r"(?<=.)[\\/]", path[:4096]):
        yield path[: separator.start()]


def lies_in(path: str, folder: str) -> bool:
    """A path lies in itself too."""
    return path == folder or path.startswith((folder.rstrip("/") + "/", folder.rstrip("\\") + "\\"))
