"""What a rule is, and what it may ask about the place where a call ran."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from jcr_ledger.effects.found import UNKNOWN, Effects, Run, Severity, shown
from jcr_ledger.effects.paths import home_of, is_absolute
from jcr_ledger.effects.risks.patterns import Pattern, patterns

HIGH: Severity = "high"
ROUTINE: Severity = "routine"

_MAX_STAGES = 16

Area = Literal["temporary", "project", "outside", "unknown"]

_TEMPORARY = re.compile(
    r"(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/(?!\*\Z)|.*/appdata/local/temp/|/[a-z]:/(?:windows/)?te?mp/"
    r"|/\$\(mktemp|/\$(?:\w*_)?(?:te?mp|scratch)(?!l)"
)
_LOOPBACK = re.compile(r"(?<![\w.-])(?:localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|::1|host\.docker\.internal)(?![\w.-])")


@lru_cache(maxsize=512)
def plain(path: str) -> str:
    """A path as rules see it: in lowercase, with one `/` first, no backslash, and a home folder as `/~`."""
    if home := home_of(path):
        path = "~" + path[len(home) :]
    return "/" + shown(path[-4096:]).replace("\\", "/").lower().lstrip("/")


def without_glob(path: str) -> str:
    """`.env*` stands for `.env`, and `.aws/*` for `.aws`."""
    return path.rstrip("*").removesuffix("/") if path.endswith("*") else path


def is_temporary(path: str | None) -> bool:
    """Whether a path lies below a folder for temporary files."""
    return path is not None and (is_absolute(path) or path[:1] == UNKNOWN) and bool(_TEMPORARY.match(plain(path)))


def is_scratch(folder: str | None) -> bool:
    """Whether a command that runs in a folder is among temporary files."""
    return folder is not None and is_temporary(f"{folder}/")


def names_loopback(text: str) -> bool:
    return _LOOPBACK.search(text) is not None


class Site(NamedTuple):
    """A call's effects, and the folders that count as its project."""

    effects: Effects
    projects: tuple[str, ...]
    # The files that the call itself wrote.
    written: set[str]

    @classmethod
    def of(cls, effects: Effects, *folders: str | None) -> "Site":
        """A session that starts in a home folder or above it has no project."""
        named = (plain(each) for each in folders if each)
        projects = tuple(each for each in named if each not in ("/", "/home", "/users", "/~"))
        return cls(effects, projects, {use.path for use in effects.changes if use.action == "write"})

    def area(self, path: str) -> Area:
        if is_temporary(path):
            return "temporary"
        if not is_absolute(path):
            return "unknown"
        return "project" if any(f"{plain(path)}/".startswith(f"{each}/") for each in self.projects) else "outside"

    def piped_from(self, run: Run) -> Iterator[Run]:
        """The later stages of a command's pipeline."""
        for later in self.effects.runs[run.number + 1 : run.number + _MAX_STAGES]:
            if later.stdin == run.stdout:
                yield (run := later)


# It gives None where there is nothing to report.
CommandJudge = Callable[[Run, Site], Severity | None]


class CommandRule(NamedTuple):
    kind: str
    severity: Severity | CommandJudge
    patterns: list[Pattern]


def commands(kind: str, severity: Severity | CommandJudge, lines: str) -> CommandRule:
    """Each line is a pattern, as `patterns.py` describes."""
    return CommandRule(kind, severity, patterns(lines))


class Paths:
    """Globs that name the end of a path, or with `/` first the whole. `*` stays within a name, and `**` does not."""

    def __init__(self, globs: str) -> None:
        self.globs = globs.split()

    def may_be_named_in(self, lowered: str) -> bool:
        return self._pieces.search(lowered.encode(errors="replace")) is not None

    def __contains__(self, path: str) -> bool:
        """The path is in the form that `plain` gives."""
        return self.may_be_named_in(path) and self._regex.search(path) is not None

    @cached_property
    def _pieces(self) -> Any:
        """The most telling piece of plain text in each glob. RE2 looks for all of them in one pass."""
        import re2

        pieces = (re.split(r"[*/~]", glob) for glob in self.globs)
        telling = {max(each, key=lambda piece: len(piece) + 4 * piece.startswith(".")) for each in pieces}
        return re2.compile("|".join(map(re.escape, sorted(telling))).encode())

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        def regex(glob: str) -> str:
            body = re.escape(glob.lstrip("/")).replace(r"\*\*", ".*").replace(r"\*", "[^/]{0,100}")
            return rf"(?<=\A/){body}" if glob.startswith("/") else body

        return re.compile(rf"/(?:{'|'.join(map(regex, self.globs))})\Z", re.DOTALL)


def outside_scratch(severity: Severity) -> CommandJudge:
    """For what hits only the repository in which it runs."""
    return lambda run, site: None if is_scratch(run.folder) else severity
