"""Reads a redacted text for what its placeholders stood for: each one's name, and the kind of place it is in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.privacy.names import NAME, Holds, holds

PLACEHOLDER = re.compile(r"\[[a-z0-9-]{1,40}:[0-9a-f]{6}\]")

_NEAR = 240
_LONGEST_NAME = 80
_NOISE = re.compile(r"(?:\x1b|\\+u001[bB])\[[0-9;]*[A-Za-z]|\\+(?=[\"'])")
_BREAK = re.compile(r"\\+n")
_ASSIGNED = re.compile(
    r"""(?<![\w.-])(?:--?)?(?P<name>[A-Za-z_][\w.-]*+)["'`\]*]*+ *+(?::=|=>|[:=])\** *+"""
    r"""(?:[A-Z][a-z]+ )?[bru]?["'`]?\Z"""
)
_SECRETS_NAME = re.compile(rf"(?<![\w.-])(?:--?)?([\w.-]*?{NAME.decode()})(?![\w-])")
_NO_NAMES = ("value", "default", "parametervalue", "command", "cmd", "content", "text")
_URL = re.compile(r"[a-z][a-z0-9+]*+://(?P<user>[^\s:/@]*+):\Z")
_HOST = re.compile(r"@([\w.-]+)")
LOCAL_HOST = re.compile(
    r"localhost|127\.[0-9.]+|0\.0\.0\.0|[\w-]+|.*\.(?:example|test|invalid|local)|(?:.*\.)?example\.\w+"
)
_SETTING = re.compile(r"""(?:\A|[0-9][:→\t|-]|\.\w+:)[-+ \t]*+(?:export )?["']?[\w.-]+["']? *+[:=] *+["']?\Z""")
# `grep` starts a line with its file, and a diff names the file above.
_FILE_OF_LINE = re.compile(r"([\w./@-]+\.\w+)[:-]")
_FILE_OF_DIFF = re.compile(r"(?:^|\\n)(?:\+\+\+ b/|\*\*\* (?:Add|Update) File: |==> )([^\s\\]+)", re.MULTILINE)


class Mention(NamedTuple):
    name: str | None
    # `password` or `setting` in a line of settings, `local` in the address of a local server, or else `other`.
    place: str
    # The file that the text itself says the line is from.
    file: str | None


def mentions(text: str) -> dict[str, Mention]:
    """For each placeholder, the first place where it has a name, or else the first."""
    found: dict[str, Mention] = {}
    for match, file in _with_files(text):
        if match[0] not in found or not found[match[0]].name:
            mention = _mention(text, match, file)
            found[match[0]] = mention if mention.name else found.get(match[0], mention)
    return found


def _with_files(text: str) -> Iterator[tuple[re.Match[str], str | None]]:
    headings = _FILE_OF_DIFF.finditer(text)
    file, heading = None, next(headings, None)
    for match in PLACEHOLDER.finditer(text):
        while heading and heading.start() < match.start():
            file, heading = heading[1], next(headings, None)
        yield match, file


def _mention(text: str, match: re.Match[str], file: str | None) -> Mention:
    before = _BREAK.sub("\n", _NOISE.sub("", text[max(0, match.start() - _NEAR) : match.start()]))
    line = before.rpartition("\n")[2]
    if (prefix := _FILE_OF_LINE.match(line)) and "/" in prefix[1]:
        file = prefix[1]
    if (url := _URL.search(line)) and (host := _HOST.match(text, match.end())):
        name = _assigned_name(line[: url.start()]) or f"{url['user']}@{host[1]}"
        return Mention(name[:_LONGEST_NAME], "local" if LOCAL_HOST.fullmatch(host[1]) else "password", file)
    found = _assigned_name(line) or _nearest_name(before, match[0])
    if found is None or not _SETTING.search(line):
        return Mention(found, "other", file)
    return Mention(found, "password" if holds(found.encode()) is Holds.PASSWORD else "setting", file)


def name_in(command: str) -> str | None:
    """The secret that a command such as `printenv DB_PASSWORD` asks for."""
    names = _SECRETS_NAME.findall(command[-_NEAR:])
    return str(names[-1][-_LONGEST_NAME:]) if names else None


def _assigned_name(line: str) -> str | None:
    assigned = _ASSIGNED.search(line, max(0, len(line) - _LONGEST_NAME))
    return assigned["name"] if assigned and assigned["name"].lower() not in (*_NO_NAMES, "key") else None


def _nearest_name(before: str, placeholder: str) -> str | None:
    """A value with no shape of its own was found by a name, which stands not far before it."""
    lines = PLACEHOLDER.sub("", before).split("\n")
    for line in reversed(lines[-3:] if placeholder.startswith("[secret:") else lines[-1:]):
        if name := name_in(line):
            return name
    return None
