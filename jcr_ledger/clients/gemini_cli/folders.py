"""What the files around a transcript say of it: its project, and when it will be deleted."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from hashlib import sha256
from pathlib import Path

_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24}
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _project_folder(transcript: Path) -> Path | None:
    """`tmp/<project>`, which holds `chats`."""
    return next((each.parent for each in transcript.parents[:2] if each.name == "chats"), None)


def project_of(transcript: Path) -> str | None:
    if (folder := _project_folder(transcript)) is None:
        return None
    with suppress(*_UNREADABLE), (folder / ".project_root").open(encoding="utf-8") as marker:
        return marker.readline(4096).strip() or None
    # Before 0.29 the folder was named by a hash of the path, which a later release lists once it has run there.
    with suppress(*_UNREADABLE):
        listed: dict[str, str] = json.loads((folder.parent.parent / "projects.json").read_bytes())["projects"]
        for path, slug in listed.items():
            if folder.name in (slug, sha256(path.encode()).hexdigest()):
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
