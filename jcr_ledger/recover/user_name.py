"""Putting the user's name back where redaction wrote `[user]` in a path."""

import getpass
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from jcr_ledger.effects.paths import base_name, home_of
from jcr_ledger.sources.ancestry import KeptLine
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.moves import likely_path

_IN_PATH = re.compile(rb"(?i)((?:home|users)(?:\\*/|\\+|%2F|(-)))\[user\]")
_LINES_TRIED = 50


def with_name(line: bytes, name: str) -> bytes:
    """In a folder's name that is made of a path, each other character than a letter or digit is a dash."""
    plain, dashed = json.dumps(name, ensure_ascii=False)[1:-1].encode(), re.sub(r"[^A-Za-z0-9]", "-", name).encode()
    return _IN_PATH.sub(lambda match: match[1] + (dashed if match[2] else plain), line) if b"[user]" in line else line


def user_name(folder: str | None, lines: Iterable[KeptLine], marker: Marker) -> str:
    """The name on this machine that gives a line its original digest. Failing that, whoever has the folder."""
    names = [Path.home().name]
    with suppress(OSError, KeyError):
        names.append(getpass.getuser())
    if folder and (found := likely_path(folder)).is_dir() and (home := home_of(str(found))):
        names.insert(0, base_name(home))
    for _, mark, text in islice((line for line in lines if b"[user]" in (line.text or b"")), _LINES_TRIED):
        for name in names:
            if marker.line(with_name(text or b"", name)) == mark:
                return name
    return names[0]
