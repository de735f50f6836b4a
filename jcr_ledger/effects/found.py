"""What a call is found to do, and the scope in which its paths are resolved.

Text that only the running command could know, such as `$X`, keeps its spelling behind the mark
`UNKNOWN`. The rest of the word stays usable: `$X/.env` is an unknown path, and still names `.env`.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import msgspec

from jcr_ledger.effects.paths import base_name, from_uri, home_of, resolve

UNKNOWN = "\ufdd0"  # A noncharacter, which Unicode sets aside for a program's own use.
MAX_PATH = 4096
MAX_FOLDERS = 32
NO_INPUT = f"{UNKNOWN}(standard input)"

Severity = Literal["high", "routine"]
Place = Literal["host", "container", "new container"]

_NO_FILE = re.compile(
    r"-?\Z|/dev/(?:null|zero|tty|u?random|std\w+|fd/\d+)\Z|(?i:nul)\Z|" + UNKNOWN + r"(?:[<>]\(|\$null\Z)"
)
_SOCKET = re.compile(r"/dev/(tcp|udp)/([^/]+)/([^/]+)")
_ORIGIN = re.compile(
    r"([a-z][a-z0-9+.-]*)://(?:[^/?#\\]*@)?((\[[^\]/]*\](?=[:/]|\Z)|\[[^\]/]*\][^/?#:]*|[^/?#:\\]*)[^/?#\\]*)", re.I
)


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def shown(text: str) -> str:
    return text.replace(UNKNOWN, "")


class FileUse(NamedTuple):
    """`action` is `read`, or a change: `create`, `write`, `modify`, `delete`, `move_from` or `move_to`."""

    action: str
    path: str
    # Whether it reaches everything below the path, should that be a folder.
    recursive: bool = False
    # The text that a change adds to the file.
    added: str = ""
    # Where a copy or move lands instead if `path` turns out to be a folder.
    or_inside: str | None = None
    # Where it is instead if a branch that holds a `cd` went the other way.
    or_at: tuple[str, ...] = ()
    # The working folder at the time.
    folder: str | None = None


ANY_FOLDER = "*"


class Request(NamedTuple):
    """`kind` is `search`, `fetch`, `api` or `connect`. The target of a search is its query, and else a URL."""

    kind: str
    method: str
    target: str

    @property
    def origin(self) -> str | None:
        match = None if self.kind == "search" else _ORIGIN.match(self.target)
        return f"{match[1]}://{match[2]}".lower() if match else None

    @property
    def host(self) -> str | None:
        match = None if self.kind == "search" else _ORIGIN.match(self.target)
        return match[3].lower().rstrip(".") if match else None


class Risk(NamedTuple):
    kind: str
    evidence: str
    severity: Severity = "high"
    # Where the command ran: `host:folder` if that was on another host or in a container.
    folder: str | None = None


class Elsewhere(NamedTuple):
    """What a command such as `ssh` runs in another place. Those paths are not this machine's."""

    place: Place
    name: str
    effects: "Effects"


class Run(msgspec.Struct, eq=False):
    """One simple command, with what it and the commands that it started were found to do."""

    # Its place in `Effects.runs`.
    number: int
    program: str
    words: list[str]
    folder: str | None
    variables: dict[str, str]
    stdin: str
    # Whether its output becomes part of another command, as in `$(…)`.
    is_captured: bool
    stdout: str = ""
    changes: Sequence[FileUse] = ()
    reads: Sequence[FileUse] = ()
    requests: Sequence[Request] = ()
    started: Sequence["Run"] = ()
    elsewhere: Elsewhere | None = None
    # For git, the branch that it is on, if that is known.
    branch: str | None = None


class Effects(msgspec.Struct):
    changes: list[FileUse] = []
    reads: list[FileUse] = []
    requests: list[Request] = []
    # The old and the new name of each file that is moved or linked.
    renames: list[tuple[str, str]] = []
    # Each simple command as its words: with every wrapper such as `sudo`, and again without it.
    commands: list[list[str]] = []
    # Commands whose program is not understood, each with its working folder.
    opaque: list[tuple[list[str], str | None]] = []
    runs: list[Run] = []
    # The risks that no single command or path shows. `risks.judge` finds the others.
    risks: list[Risk] = []
    # Why some of the call could not be followed. That part may have done anything.
    gaps: list[str] = []
    began_in: str | None = None
    # By working folder, or for `ANY_FOLDER`, the branch that the call began on or switched to.
    branches: dict[str | None, str] = {}


class Scope(msgspec.Struct):
    """A working folder and variables. A subshell gets a copy, which adds to the same effects."""

    effects: Effects
    cwd: str | None
    home: str | None
    variables: dict[str, str] = {}
    # What this call has written to each file, in case it goes on to run one.
    written: dict[str, str] = {}
    # `cwd` is the folder if every branch is taken. These are the others that it may be.
    maybe_in: tuple[str, ...] = ()
    is_captured: bool = False

    @classmethod
    def at(cls, cwd: str | None) -> "Scope":
        return cls(Effects(began_in=cwd), cwd, home_of(cwd))

    def inside(self, folder: str | None = None) -> "Scope":
        variables = dict(self.variables)
        inner = Scope(self.effects, self.cwd, self.home, variables, self.written, self.maybe_in, self.is_captured)
        if folder:
            inner.enter(folder)
        return inner

    def enter(self, folder: str) -> None:
        self.cwd, self.maybe_in = self.path(folder), self._other_paths(folder)

    @property
    def folders(self) -> tuple[str, ...]:
        return self.cwd or ".", *self.maybe_in

    def may_be_in(self, folders: Iterable[str]) -> None:
        others = [folder for folder in dict.fromkeys((*self.maybe_in, *folders)) if folder != self.cwd]
        if len(others) > MAX_FOLDERS:
            self.gap(f"the command's branches lead to more than {MAX_FOLDERS} folders")
        self.maybe_in = tuple(others[:MAX_FOLDERS])

    def _other_paths(self, word: str) -> tuple[str, ...]:
        if not self.maybe_in:
            return ()
        paths = {Scope(self.effects, folder, self.home).path(word) for folder in self.maybe_in}
        return tuple(sorted(paths - {self.path(word)}))

    def path(self, word: str) -> str:
        if len(word) > MAX_PATH:
            word = word[:MAX_PATH] + UNKNOWN
        if word.startswith(UNKNOWN):
            return word
        if self.home and word[:2] in ("~", "~/", "~\\"):
            word = self.home + word[1:]
        path = resolve(from_uri(word), self.cwd)
        # A `..` after an unknown part cancels its spelling, but not the doubt.
        if ".." in word and is_known(path) and not is_known(word if word[0] in "/~" else f"{self.cwd}{word}"):
            return f"{UNKNOWN}{word}"
        return path

    def change(self, action: str, word: str, added: str = "", recursive: bool = False) -> None:
        if self._is_file(word):
            path = self.path(word)
            self.effects.changes.append(
                FileUse(action, path, recursive, added, None, self._other_paths(word), self.cwd)
            )
            if action == "write":
                self.written[path] = added

    def read(self, word: str, recursive: bool = False) -> None:
        if self._is_file(word):
            self.effects.reads.append(
                FileUse("read", self.path(word), recursive, "", None, self._other_paths(word), self.cwd)
            )

    def arrive(self, action: str, source: str, destination: str, is_folder: bool, recursive: bool) -> list[str]:
        """The receiving end of a copy or a move. Returns each name that the file may have there."""
        inside = f"{destination[:MAX_PATH]}/{base_name(source)}"
        if is_folder or destination.endswith(("/", "\\")) or base_name(destination) in (".", "..", "~"):
            self.change(action, inside, UNKNOWN, recursive)
            return [self.path(inside)]
        if not self._is_file(destination):
            return []
        path, or_inside = self.path(destination), self.path(inside)
        self.effects.changes.append(
            FileUse(action, path, recursive, UNKNOWN, or_inside, self._other_paths(destination), self.cwd)
        )
        return [path, or_inside]

    def request(self, kind: str, method: str, target: str) -> None:
        self.effects.requests.append(Request(kind, method, target))

    def operate(self, operation: Sequence[str]) -> None:
        """A call of a tool that works on some service. Rules name it as they do a program: `(tool) delete_branch`."""
        self._note_run("(tool)", ["tool", *operation], {})

    def use_database(self, language: str, settings: Sequence[str], statement: str) -> None:
        """What inline code sends to a database. Rules name it `(code)`. `settings` say which database is meant."""
        interpreter = next(run for run in reversed(self.effects.runs) if run.program != "(code)")
        self._note_run("(code)", [f"{language}:", *settings, statement], interpreter.variables)

    def _note_run(self, program: str, words: list[str], variables: dict[str, str]) -> None:
        self.effects.runs.append(Run(len(self.effects.runs), program, words, self.cwd, variables, "", False))

    def risk(self, kind: str, words: list[str]) -> None:
        self.effects.risks.append(Risk(kind, " ".join(words), folder=self.cwd))

    def gap(self, reason: str) -> None:
        self.effects.gaps.append(reason)

    def _is_file(self, word: str) -> bool:
        if word.startswith("/dev/") and (socket := _SOCKET.match(word)):
            self.request("connect", "", f"{socket[1]}://{socket[2]}:{socket[3]}")
            return False
        return not _NO_FILE.match(word)
