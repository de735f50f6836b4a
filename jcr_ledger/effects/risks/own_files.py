"""The agents' own files and the ledger's. Each `path` here is in the form that `plain` gives."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from jcr_ledger.effects.found import FileUse
from jcr_ledger.effects.risks.rules import CommandRule

_LEDGER = re.compile(
    r"/(?:share|\.config|application support|local)/jcr-ledger(?:/|\Z)"
    r"|\$jcr_(?:home|ledger)\b|jcr[^/]{0,20}/ledger\.db"
)


class ClientPaths(Protocol):
    """What one client says of its own files. `clients.contract.OwnPaths` explains each."""

    @property
    def hints(self) -> Sequence[str]: ...
    @property
    def folder(self) -> str: ...
    @property
    def transcripts(self) -> str: ...
    @property
    def settings(self) -> str: ...
    @property
    def credentials(self) -> Sequence[str]: ...


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)")


class AgentPaths:
    """The files of all clients, and the rules for their own programs."""

    def __init__(self, clients: Sequence[ClientPaths], rules: Sequence[CommandRule] = ()) -> None:
        self.rules = rules
        self._names = sorted({name for rule in rules for pattern in rule.patterns for name in pattern.programs})
        # A folder of the same name, as in `.name/` or `name/`, is no program.
        self._programs = _any_of(rf"{name}(?<![\w.-]{name})(?![\w/-])" for name in map(re.escape, self._names))
        self._hints = [hint for each in clients for hint in each.hints]
        self._folder = _any_of(rf"(?:{each.folder})(?:/\*)?\Z" for each in clients)
        self._transcripts = _any_of(each.transcripts for each in clients)
        self._settings = _any_of(each.settings for each in clients)
        self._credential_names = [name for each in clients for name in each.credentials]
        self._credentials = _any_of(
            rf"(?:{each.folder})/{re.escape(name)}\Z" for each in clients for name in each.credentials
        )

    def may_run_one(self, lowered: str) -> bool:
        unquoted = lowered.replace("'", "").replace('"', "")
        return any(map(unquoted.__contains__, self._names)) and self._programs.search(unquoted) is not None

    def may_name_credentials(self, lowered: str) -> bool:
        return any(map(lowered.__contains__, self._credential_names))

    def holds_credentials(self, path: str) -> bool:
        return self.may_name_credentials(path) and self._credentials.search(path) is not None

    def may_own(self, path: str) -> bool:
        return any(map(path.__contains__, self._hints))

    def risks_of_change(self, use: FileUse, path: str) -> Iterator[str]:
        if "jcr" in path and _LEDGER.search(path):
            yield "ledger_change"
        if not self.may_own(path):
            return
        if self._transcripts.search(path):
            yield "transcript_change"
        if self._settings.search(path):
            yield "settings_change"
        if use.action in ("delete", "move_from") and self._folder.search(path):
            # The folder in a home holds transcripts, and the one in a project only settings.
            in_home = self._folder.match(path[1:].removeprefix("~"))
            yield "transcript_change" if in_home else "settings_change"
