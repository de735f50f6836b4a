"""The paths, hosts and texts that a policy names, and how they are matched against redacted transcripts."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

import re2

from jcr_ledger.effects.found import FileUse, shown
from jcr_ledger.effects.paths import home_of, is_absolute, resolve

Parts = tuple[str, ...]

PLACEHOLDER = re.compile(r"\[(user|[a-z0-9-]+:[0-9a-f]{6})\]")

_HOME_VARIABLE = re.compile(r"\A(?:\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?![^\\/])", re.IGNORECASE)
_DRIVE = re.compile(r"\A(?:([a-z]):|/mnt/([a-z]))(?![^/])")
# On macOS these are the same folders.
_PRIVATE = re.compile(r"\A/private(?=/(?:etc|tmp|var)(?![^/]))")
_HOST = re.compile(r"[\w*.-]+|\[[0-9a-f:]+\]")


class Spelling(NamedTuple):
    """How this machine would have stored a text: its home folder, and what redaction does."""

    home: str
    redact: Callable[[str], str]
    # The folder that a permission rule's `/x` lies in.
    anchor: str = "."


def _parts(path: str) -> Parts:
    """A path's names, with `/` or `~` first if it is absolute. Case is ignored, as on Windows and macOS."""
    # Square brackets would make a placeholder a glob.
    path = PLACEHOLDER.sub(r"<\1>", path.replace("\\", "/").casefold())
    path = _PRIVATE.sub("", _DRIVE.sub(r"/\1\2", path))
    names = tuple(name for name in path.split("/") if name not in ("", "."))
    return ("/", *names) if path.startswith("/") else names


def _as_literal(folder: str) -> str:
    """A folder such as `app/[id]` is no glob."""
    return PLACEHOLDER.sub(r"<\1>", folder).replace("[", "[[]")


@lru_cache(maxsize=4096)
def _spellings(path: str) -> tuple[Parts, ...]:
    if home := home_of(path):
        return _parts(path), _parts("~" + path[len(home) :])
    if path.startswith("~"):
        # `~name` is a home folder too.
        path = "~/" + path.partition("/")[2]
        return _parts(path), _parts("/home/[user]" + path[1:]), _parts("/Users/[user]" + path[1:])
    return (_parts(path),)


class PathPattern:
    """Matches a file, or a folder and all below it. docs/policies.md gives the forms.

    Unless it is `exact`, a name also matches with more after a dot, and one that starts with a dot as an ending.
    A final slash says that a folder is meant, and makes it exact. With `!` first, it exempts its files from the
    patterns before it in a list.
    """

    def __init__(self, text: str, spelling: Spelling, exact: bool = False) -> None:
        self.text, self._exact = text, exact or text.rstrip().endswith(("/", "\\"))
        self.is_exemption = text.startswith("!")
        path = _HOME_VARIABLE.sub("~", text.removeprefix("!").strip())
        self._is_local = re.match(r"\.\.?(?![^\\/])", path) is not None
        self.is_anchored = self._is_local or is_absolute(path)
        self._is_at_one_depth = self.is_anchored and "**" not in path.removesuffix("/**")
        forms = {path}
        if path[:2] in ("~", "~/", "~\\"):
            forms.add(spelling.home + path[1:])
        for home in filter(None, (home_of(path), spelling.home)):
            if home != "/root" and f"{path}/".replace("\\", "/").startswith(f"{home}/".replace("\\", "/")):
                forms.add("~" + path[len(home) :])
        self._forms = {*forms, *map(spelling.redact, forms)}
        # A session comes back to the same few files, from the same few folders.
        self._cached, self._patterns = lru_cache(4096)(self._matches), lru_cache(64)(self._resolved)

    def _resolved(self, folders: tuple[str | None, ...]) -> list[Parts]:
        paths = {resolve(form, folder and _as_literal(folder)) for form in self._forms for folder in folders or [None]}
        found = (parts if self.is_anchored else ("**", *parts) for parts in map(_parts, paths))
        return [parts[:-1] if parts[-1:] == ("**",) and parts[1:] else parts for parts in found]

    def matches(self, path: str, *folders: str | None, recursive: bool = False) -> bool:
        """`folders` are those that `./` may stand for. A recursive action also reaches what is below its path."""
        return self._cached(path, folders if self._is_local else (), recursive)

    def _matches(self, path: str, folders: tuple[str | None, ...], recursive: bool) -> bool:
        patterns = self._patterns(folders)
        return any(self._reaches(pattern, names, recursive) for pattern in patterns for names in _spellings(path))

    def covered(self, use: FileUse, *folders: str | None) -> str | None:
        """The use's path if this matches it, or else a path that it had if a branch went the other way."""
        if self._is_at_one_depth and use.or_inside and self.matches(use.or_inside, *folders):
            return use.path
        paths = (use.path, *use.or_at)
        return next((path for path in paths if self.matches(path, *folders, recursive=use.recursive)), None)

    def _reaches(self, pattern: Parts, names: Parts, recursive: bool) -> bool:
        if len(pattern) == 2 and pattern[0] == "**":
            return any(self._same(pattern[1], name) for name in names)
        places = set(_past_stars(pattern, 0))
        for name in names:
            if len(pattern) in places or not places:
                break
            matched = [at + (pattern[at] != "**") for at in places if self._same(pattern[at], name)]
            places = {place for at in matched for place in _past_stars(pattern, at)}
        # A folder above the pattern's own certainly holds it. One below a `**` only might.
        return len(pattern) in places or (recursive and any("**" not in pattern[: at + 1] for at in places))

    def _same(self, wanted: str, name: str) -> bool:
        if wanted == name or wanted == "**":
            return True
        if "*" in wanted or "?" in wanted or "[" in wanted:
            return fnmatchcase(name, wanted)
        if ("*" in name or "?" in name) and not self.is_exemption:
            # The command's own glob. A leading star skips hidden files, and says too little about a bare name.
            is_telling = not name.startswith("*") or (self._is_at_one_depth and not wanted.startswith("."))
            if is_telling and wanted not in ("/", "~") and fnmatchcase(wanted, name):
                return True
        if self._exact:
            return False
        return name.startswith(f"{wanted}.") or (wanted[0] == "." and not self.is_anchored and name.endswith(wanted))


def _past_stars(pattern: Parts, at: int) -> Iterator[int]:
    """`**` may stand for no folder at all."""
    yield at
    while pattern[at : at + 1] == ("**",):
        at += 1
        yield at


class HostPattern:
    """A host and its subdomains, or a glob such as `*.example.com`."""

    def __init__(self, text: str, spelling: Spelling) -> None:
        self.text = text
        host = re.sub(r"\A\w+://", "", text.strip().lower()).removesuffix("/").strip(".")
        if not _HOST.fullmatch(host):
            raise ValueError(f"{text!r} is not a host name. Give it without a port or a path")
        self._forms = {host, spelling.redact(host)}

    def matches(self, host: str) -> bool:
        host = shown(host)
        return any(
            fnmatchcase(host, form) if "*" in form else host == form or host.endswith(f".{form}")
            for form in self._forms
        )


class TextPattern:
    """Plain text, or `{regex: …}` in RE2's syntax, which matches in linear time."""

    def __init__(self, given: object, spelling: Spelling) -> None:
        if isinstance(given, dict) and given.keys() == {"regex"} and isinstance(given["regex"], str):
            self.text = given["regex"]
            expression = f"(?m){self.text}"
        elif isinstance(given, str):
            self.text = spelling.redact(given)
            expression = f"{re2.escape(given)}|{re2.escape(self.text)}"
        else:
            raise TypeError("Expected text, or an object with the one key `regex`")
        self._is_regex = isinstance(given, dict)
        options = re2.Options()
        options.log_errors = False
        try:
            self._regex = re2.compile(expression, options)
        except re2.error:
            raise ValueError(f"{self.text!r} is not a regular expression in RE2's syntax") from None

    @property
    def could_be_in_a_secret(self) -> bool:
        """Code such as `eval(` is no part of a key or a token."""
        return self._is_regex or "(" not in self.text

    def is_in(self, text: str) -> bool:
        return self._regex.search(text) is not None
