"""What the files around a transcript say of it: its project, and when it will be deleted."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

MARKER = ".project_root"
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _project_folder(transcript: Path) -> Path | None:
    """`tmp/<project>`, which holds `chats`."""
    return next((each.parent for each in transcript.parents[:2] if each.name == "chats"), None)


def marked_project(folder: Path) -> str | None:
    """The project that a folder in `tmp` says it is for."""
    with suppress(*_UNREADABLE):
        if (folder / MARKER).is_file():
            return (folder / MARKER).read_text("utf-8")[:4096].strip() or None
    return None


def listed_projects(tmp: Path) -> dict[str, str]:
    """The name of each project's folder in `tmp`, by the project's path."""
    with suppress(*_UNREADABLE):
        listed = json.loads((tmp.parent / "projects.json").read_bytes())["projects"]
        return {path: name for path, name in listed.items() if re.fullmatch(r"[a-z0-9-]+", name)}
    return {}


def project_of(transcript: Path) -> str | None:
    if (folder := _project_folder(transcript)) is None:
        return None
    if marked := marked_project(folder):
        return marked
    # Before 0.29 the folder was named by a hash of the path, which a later release lists once it has run there.
    for path, name in listed_projects(folder.parent).items():
        if folder.name in (name, sha256(path.encode(errors="replace")).hexdigest()):
            return path
    return None


def retention_of(transcript: Path) -> timedelta | None:
    if (folder := _project_folder(transcript)) is None:
        return None
    with suppress(*_UNREADABLE):
        chosen = json.loads((folder.parent.parent / "settings.json").read_bytes())["general"]["sessionRetention"]
        if chosen.get("enabled") is False:
            return None
        if age := re.fullmatch(r"(\d+)([hdwm])", chosen["maxAge"]):
            # People write a huge number for "never".
            return timedelta(hours=min(int(age[1]) * _HOURS[age[2]], 100_000 * 24))
    return timedelta(days=30)
