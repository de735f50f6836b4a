"""The syntax of Claude Code's permission rules, `Tool` and `Tool(specifier)`. Policies use it for every client."""

import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from jcr_ledger.effects.paths import is_windows

# A file of settings can serve as a policy. Its keys are in camel case, and two only look like a policy's.
SETTINGS_KEY = re.compile(r"\$schema|[a-z][A-Za-z0-9]*")
LOOK_ALIKES = ("allowedMcpServers", "deniedMcpServers")
PERMISSIONS_KEY = re.compile(r"allow|ask|deny|(?!den)[a-z]+[A-Z]\w+")

# In `Tool(domain:example.com)`, this names no field of the input, but any host that the call reaches.
HOST_PARAMETER = "domain"

_READING_TOOLS = ("Read", "Grep", "Glob")
FILE_TOOLS = (*_READING_TOOLS, "Edit", "Write", "MultiEdit", "NotebookEdit")
_RULE = re.compile(r"([^\s(),]+)(?:\((.+)\))?", re.DOTALL)
_PARAMETER = re.compile(r"([a-zA-Z_]+):(?!\*\Z)(.+)", re.DOTALL)


class ParsedRule(NamedTuple):
    tool: str
    # The files that it is about, as a policy's path pattern.
    path: str | None
    # Each way to read the specifier: as text for `is_like`, and as a field of the input with such a text.
    forms: set[str]
    parameters: list[tuple[str, str]]

    @property
    def covers_reads(self) -> bool:
        return self.tool in _READING_TOOLS

    @property
    def is_about_commands(self) -> bool:
        return self.tool.lower() in ("bash", "powershell")


def parse_rule(text: str, redact: Callable[[str], str]) -> ParsedRule:
    """A specifier also stands for its redacted form, since calls are stored so."""
    if not (match := _RULE.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a rule such as `Bash`, `Bash(git push *)` or `Read(./.env)`")
    tool, given = match[1], None if match[2] == "*" else match[2]
    specifiers = {given, redact(given)} if given else set()
    return ParsedRule(
        tool,
        _as_path(given) if given and tool in FILE_TOOLS else None,
        {form for each in specifiers for form in _command_forms(each)},
        [(found[1], found[2]) for found in map(_PARAMETER.fullmatch, specifiers) if found],
    )


def is_like(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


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
