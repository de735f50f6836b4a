"""The meaning of Claude Code's permission rules, `Tool` and `Tool(specifier)`. Policies use it for every client.

It follows https://code.claude.com/docs/en/permissions, for rules that deny.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.clients.records import Json, string
from jcr_ledger.effects import windows
from jcr_ledger.effects.paths import home_of, is_absolute, is_windows

# A file of settings can serve as a policy. Its keys are in camel case, and two only look like a policy's.
SETTINGS_KEY = re.compile(r"\$schema|[a-z][A-Za-z0-9]*")
LOOK_ALIKES = ("allowedMcpServers", "deniedMcpServers")
PERMISSIONS_KEY = re.compile(r"allow|ask|deny|(?!den)[a-z]+[A-Z]\w+")

# In `Tool(domain:example.com)`, this names no field of the input, but any host that the call reaches.
HOST_PARAMETER = "domain"

_READING_TOOLS = ("Read", "Grep", "Glob")
FILE_TOOLS = (*_READING_TOOLS, "Edit", "Write", "MultiEdit", "NotebookEdit")
_SHELL_TOOLS = ("bash", "powershell")
_RULE = re.compile(r"([^\s(),]+)(?:\((.+)\))?", re.DOTALL)
_PARAMETER = re.compile(r"\s*([a-zA-Z_]+)\s*:\s*(.+)", re.DOTALL)
_ESCAPED = re.compile(r"\\\[user\\\]|\\(.)|\[\^")
_SPACED_WORD = re.compile(r"([\w-]+=)?(.*\s.*)", re.DOTALL)


class ParsedRule(NamedTuple):
    tool: str
    # The files that it is about, as a policy's path pattern. It starts with `!` if it exempts them from earlier rules.
    path: str | None
    # Whether a later rule may exempt files from this one. A path that starts with `/` or `~/` allows no exemption.
    is_relative: bool
    # Each way to read the specifier: as text for `is_like`, and as a field of the input with such a text.
    forms: set[str]
    parameters: list[tuple[str, str]]

    @property
    def covers_reads(self) -> bool:
        return self.tool in _READING_TOOLS

    @property
    def is_about_commands(self) -> bool:
        return self.tool.lower() in _SHELL_TOOLS

    def as_compared(self, line: str) -> str:
        """PowerShell ignores case, and has other names for its commands."""
        return windows.canonical(line) if self.tool.lower() == "powershell" else line


def anchor_of(settings: Path) -> str:
    """The folder that `/x` lies in: for a user's own settings their folder, and for any others the project."""
    folder = Path(os.path.normpath(settings.absolute())).parent
    in_home = folder.name == ".claude" and str(folder.parent) in (str(Path.home()), home_of(str(folder)))
    is_configured = folder == Path(os.environ.get("CLAUDE_CONFIG_DIR", "")).expanduser()
    return str(folder) if settings.name == "settings.json" and (in_home or is_configured) else "."


def parse_rule(text: str, redact: Callable[[str], str], anchor: str) -> ParsedRule:
    """A specifier also stands for its redacted form, since calls are stored so."""
    if not (match := _RULE.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a rule such as `Bash`, `Bash(git push *)` or `Read(./.env)`")
    tool, given = match[1], "" if match[2] in (None, "*") else match[2]
    specifiers = {given, redact(given)} if given else set()
    parameters = [(found[1], found[2].strip()) for found in map(_PARAMETER.fullmatch, specifiers) if found]
    return ParsedRule(
        tool,
        _as_path(given, anchor) if given and tool in FILE_TOOLS else None,
        not is_absolute(given),
        {form for each in specifiers for form in _command_forms(each)},
        # For a shell, `ls:*` is a command.
        [each for each in parameters if each[1] != "*" or tool.lower() not in _SHELL_TOOLS],
    )


def is_like(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


def is_in_domain(host: str, pattern: str) -> bool:
    """A `*` stays between two dots, unless it is the whole first name and so stands for any subdomains."""
    wanted, names = pattern.lower().removesuffix(".").split("."), host.split(".")
    if wanted[0] == "*":
        names = names[-len(wanted) :]
    return len(names) == len(wanted) and all(map(is_like, names, wanted))


def command_line(words: Sequence[str]) -> str:
    """A word with a space in it stays quoted, so that the text of a message is not taken for options."""
    spaced = ((word, _SPACED_WORD.fullmatch(word)) for word in words)
    return " ".join(f"{found[1] or ''}'{found[2]}'" if found else word for word, found in spaced)


def listed_folder(tool: str, arguments: Json) -> str | None:
    """The folder whose names a call lists. A rule against reading covers that too."""
    if tool not in ("Glob", "LS"):
        return None
    names = string(arguments.get("pattern")).split("/")
    fixed = "/".join(takewhile(lambda name: not re.search(r"[*?{]", name), names))
    return fixed if is_absolute(fixed) else f"{string(arguments.get('path')) or '.'}/{fixed}"


def _as_path(specifier: str, anchor: str) -> str:
    """From gitignore's syntax. `//x` is absolute, `/x` lies in the anchor, and the rest in the working folder."""
    if is_windows(specifier):
        return specifier
    if specifier.startswith("!"):
        return "!" + _as_path(re.sub(r"\A~?/+", "./", specifier[1:]), anchor)
    glob = _ESCAPED.sub(_unescaped, specifier.strip())
    if glob.startswith("/"):
        return glob[1:] if glob.startswith("//") else anchor + glob
    if glob.startswith(("~", "./", "../")):
        return glob
    is_one_name = "/" not in glob.removesuffix("/**").rstrip("/")
    return f"./**/{glob}" if is_one_name else f"./{glob}"


def _unescaped(escape: re.Match[str]) -> str:
    """As `fnmatch` spells it. `[user]` is compared as the placeholder that it looks like."""
    if escape[1] is None:
        return "[!" if escape[0] == "[^" else "[user]"
    return f"[{escape[1]}]" if escape[1] in "[*?" else escape[1] if not escape[1].isalnum() else f"/{escape[1]}"


def _command_forms(specifier: str) -> set[str]:
    """`ls:*` is `ls *`, which also covers a bare `ls`. Commands are compared whatever quotes they use."""
    forms = {specifier[:-2] + " *" if specifier.endswith(":*") else specifier}
    with suppress(ValueError):
        forms |= {command_line(shlex.split(form)) for form in forms}
    return forms | {form.removesuffix(" *") for form in forms if form.count("*") == 1}
