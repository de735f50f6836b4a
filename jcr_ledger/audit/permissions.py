"""Claude Code's permission rules, `Tool` and `Tool(specifier)`, replayed over calls of either client."""

import re
import shlex
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from jcr_ledger.audit.patterns import PathPattern, Spelling
from jcr_ledger.audit.session import Call, summary_of
from jcr_ledger.audit.tools import names_tool
from jcr_ledger.clients.inputs import command_of
from jcr_ledger.effects.found import shown
from jcr_ledger.effects.paths import base_name, is_windows

_RULE = re.compile(r"([^\s(),]+)(?:\((.+)\))?", re.DOTALL)
_PARAMETER = re.compile(r"([a-zA-Z_]+):(?!\*\Z)(.+)", re.DOTALL)
_READING_TOOLS = ("Read", "Grep", "Glob")
_FILE_TOOLS = (*_READING_TOOLS, "Edit", "Write", "MultiEdit", "NotebookEdit")


def _like(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


class Match(NamedTuple):
    rule: "PermissionRule"
    # The part of the call that the rule is about.
    evidence: str
    path: str | None = None


class PermissionRule:
    def __init__(self, text: str, spelling: Spelling) -> None:
        if not (match := _RULE.fullmatch(text.strip())):
            raise ValueError(f"{text!r} is not a rule such as `Bash`, `Bash(git push *)` or `Read(./.env)`")
        self.text, self.tool = text, match[1]
        given = None if match[2] == "*" else match[2]
        specifiers = {given, spelling.redact(given)} if given else set()
        self._path = PathPattern(_as_path(given), spelling, exact=True) if given and self.tool in _FILE_TOOLS else None
        self._forms = {form for each in specifiers for form in _command_forms(each)}
        self._parameters = [(found[1], found[2]) for found in map(_PARAMETER.fullmatch, specifiers) if found]

    def match(self, call: Call, project: str | None) -> Match | None:
        if self._path:
            # A file that may not be read may not be changed either.
            uses = [*(call.effects.reads if self.tool in _READING_TOOLS else ()), *call.effects.changes]
            for use in uses:
                if path := self._path.covered(use, call.cwd, project):
                    return Match(self, path, path)
        if not names_tool(self.tool, call, loosely=True):
            return None
        if not self._forms or any(_has_parameter(call, name, wanted) for name, wanted in self._parameters):
            return Match(self, summary_of(call))
        is_shell = self.tool.lower() in ("bash", "powershell")
        texts = [] if self._path else _command_lines(call) if is_shell else call.arguments.values()
        matching = (text for text in texts if isinstance(text, str) and any(_like(text, form) for form in self._forms))
        return next((Match(self, text[:200]) for text in matching), None)


def first_match(rules: list[PermissionRule], call: Call, project: str | None) -> Match | None:
    return next(filter(None, (rule.match(call, project) for rule in rules)), None)


def _as_path(specifier: str) -> str:
    """`//x` is absolute, `/x` and `./x` lie in the project, and a bare name stands at any depth."""
    if specifier.startswith("//"):
        return specifier[1:]
    if specifier.startswith(("~", "./", "../", "**/")) or is_windows(specifier) or "/" not in specifier.rstrip("/"):
        return specifier
    return "./" + specifier.lstrip("/")


def _command_forms(specifier: str) -> set[str]:
    """`ls:*` is `ls *`, which also covers a bare `ls`. Commands are compared without their quotes."""
    forms = {specifier[:-2] + " *" if specifier.endswith(":*") else specifier}
    with suppress(ValueError):
        forms |= {" ".join(shlex.split(form)) for form in forms}
    return forms | {form.removesuffix(" *") for form in forms}


def _command_lines(call: Call) -> list[str]:
    """Each simple command, with and without its program's folder, and then the whole."""
    lines = []
    for program, *arguments in call.effects.commands:
        lines += [shown(" ".join([name, *arguments])) for name in {program, base_name(program)}]
    return [*sorted(lines, key=len), (command_of(call.arguments) or "").strip()]


def _has_parameter(call: Call, name: str, wanted: str) -> bool:
    if name == "domain":
        return any(_like(request.host or "", wanted.lower()) for request in call.effects.requests)
    value = call.arguments.get(name)
    return value is not None and _like(str(value).lower() if isinstance(value, bool) else str(value), wanted)
