"""Which of a call's commands print what they are asked for by name, as `printenv DB_PASSWORD` does."""

import re
from collections.abc import Iterator

from jcr_ledger.effects.found import Effects, Run

_PRINTERS = frozenset({"printenv", "echo", "printf", "cat", "head", "tail", "grep", "rg", "sed", "awk", "jq", "yq"})
# As in `vault kv get`, `heroku config:get`, `gh auth token` and `aws ssm get-parameter`.
_GETS = re.compile(r"(?:\w+:)?(?:get|read|show|access|token|view)|(?:get|find)-[\w-]+")
_SUBCOMMANDS = 5
_DIGESTS = re.compile(r"(?i)\b(?:md5|sha\d*|b[23]|ck|xxh\d*)sum\b|\b(?:md5|sha\d+|dgst|hmac)\b|hashlib|hash\b")
_PRINTS_IDS = ("docker", "podman", "nerdctl", "docker-compose")


def asking_words(effects: Effects) -> str:
    """The words of those commands. There are none if the call may print a digest or a container's id as well."""
    runs = list(_innermost(effects))
    if any(run.program in _PRINTS_IDS or _DIGESTS.search(" ".join(run.words)) for run in runs):
        return ""
    # What goes into another command is not printed, unless that only passes it on.
    fed = {run.stdin for run in runs if not _prints(run) and run.program not in ("cut", "tr", "base64")}
    return " ".join(word for run in runs if _prints(run) and _is_shown(run, runs, fed) for word in run.words)


def _is_shown(run: Run, runs: list[Run], fed: set[str]) -> bool:
    return run.stdout not in fed and (not run.is_captured or all(map(_prints, runs)))


def _prints(run: Run) -> bool:
    return run.program in _PRINTERS or any(map(_GETS.fullmatch, run.words[1:_SUBCOMMANDS]))


def _innermost(effects: Effects) -> Iterator[Run]:
    for run in effects.runs:
        if run.elsewhere and run.elsewhere.place != "new container":
            yield from _innermost(run.elsewhere.effects)
        elif not run.started:
            yield run
