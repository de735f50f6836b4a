"""Actions that deserve a look under any policy. Commands note their own; those that a path shows are found here."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from jcr_ledger.effects.found import Effects, FileUse, Risk, shown
from jcr_ledger.effects.paths import home_of

RISKS = {
    "recursive_delete": "Recursive delete",
    "force_push": "Force push",
    "hard_reset": "Hard reset",
    "sudo": "As root",
    "download_to_shell": "Download as code",
    "credential_read": "Credential read",
    "transcript_change": "Transcript change",
    "settings_change": "Settings change",
    "ledger_change": "Ledger change",
}
MAX_EVIDENCE = 200

_CREDENTIALS = re.compile(
    r"/(?:\.env(?:\*|\.(?!.*(?:example|sample|template|dist|defaults|schema))[^/]+)?"
    r"|\.ssh(?:/(?!known_hosts|config\Z|authorized_keys)[^/]+(?<!\.pub))?|id_(?:rsa|dsa|ecdsa|ed25519)"
    r"|\.aws(?:/credentials|/\*|/sso/cache/.*)?|\.gnupg(?:/.*)?|\.kube/config|\.docker/config\.json"
    r"|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.vault-token|gh/hosts\.yml"
    r"|gcloud/[^/]*credentials[^/]*|\.azure/[^/]*token[^/]*|\.?credentials\.(?:json|toml)"
    r"|etc/shadow|[^/]*\.(?:p12|pfx|keychain-db)|[^/]{0,80}(?:key|private)[^/]{0,80}\.pem|(?:server|private|master|tls)\.key"
    r"|jcr-ledger/trust/[^/]*key[^/]*)\Z"
)
# Every path above holds one of these. A pattern that starts with one fixed character is searched much faster.
_DOTTED_HINT = re.compile(
    r"\.(?:env(?!i)|ssh|aws|gnupg|kube|docker|npmrc|pypirc|pgpass|vault|azure|p12|pfx|pem|key(?!s))"
)
_KEY_HINT = re.compile(r"id_(?:rsa|dsa|ec|ed)")
_PLAIN_HINTS = ("netrc", "credentials", "hosts.yml", "shadow", "jcr-ledger")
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
    """The files of all clients. Each `path` here is in the form that `_plain` gives."""

    def __init__(self, clients: Sequence[ClientPaths]) -> None:
        self._hints = [hint for each in clients for hint in each.hints]
        self._folder = _any_of(rf"(?:{each.folder})(?:/\*)?\Z" for each in clients)
        self._transcripts = _any_of(each.transcripts for each in clients)
        self._settings = _any_of(each.settings for each in clients)
        self._credential_names = [name for each in clients for name in each.credentials]
        self._credentials = _any_of(
            rf"(?:{each.folder})/{re.escape(name)}\Z" for each in clients for name in each.credentials
        )

    def may_name_credentials(self, lowered: str) -> bool:
        return any(map(lowered.__contains__, self._credential_names))

    def holds_credentials(self, path: str) -> bool:
        return self.may_name_credentials(path) and self._credentials.search(path) is not None

    def risks_of_change(self, use: FileUse, path: str) -> Iterator[str]:
        if not any(map(path.__contains__, self._hints)):
            return
        if self._transcripts.search(path):
            yield "transcript_change"
        if self._settings.search(path):
            yield "settings_change"
        if use.action in ("delete", "move_from") and self._folder.search(path):
            # The folder in a home holds transcripts, and the one in a project only settings.
            in_home = self._folder.match(path[1:].removeprefix(_plain(home_of(use.path) or "~")[1:]))
            yield "transcript_change" if in_home else "settings_change"


def may_name_credentials(lowered: str) -> bool:
    return bool(
        _DOTTED_HINT.search(lowered) or _KEY_HINT.search(lowered) or any(map(lowered.__contains__, _PLAIN_HINTS))
    )


def _plain(path: str) -> str:
    return "/" + shown(path[-4096:]).replace("\\", "/").lower()


def risks_of(effects: Effects, agents: AgentPaths) -> list[Risk]:
    found = list(effects.risks)
    for use in effects.reads:
        path = _plain(use.path)
        if (may_name_credentials(path) and _CREDENTIALS.search(path)) or agents.holds_credentials(path):
            found.append(Risk("credential_read", use.path))
    for use in effects.changes:
        path = _plain(use.path)
        found += [Risk(kind, use.path) for kind in agents.risks_of_change(use, path)]
        if "jcr" in path and _LEDGER.search(path):
            found.append(Risk("ledger_change", use.path))
    return list(dict.fromkeys(Risk(kind, shown(evidence)[:MAX_EVIDENCE]) for kind, evidence in found))
