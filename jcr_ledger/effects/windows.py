"""PowerShell and cmd. Their plain commands read well enough as shell once paths and names are respelled."""

import base64
import re

from jcr_ledger.effects.found import UNKNOWN

_EQUIVALENTS = {
    **dict.fromkeys(("remove-item", "ri", "del", "erase", "rd"), "rm"),
    **dict.fromkeys(("copy-item", "copy", "xcopy"), "cp"),
    **dict.fromkeys(("move-item", "move", "rename-item", "ren"), "mv"),
    **dict.fromkeys(("get-content", "gc"), "cat"),
    **dict.fromkeys(("set-content", "add-content", "out-file", "clear-content", "new-item", "tee-object"), "tee"),
    **dict.fromkeys(("invoke-webrequest", "invoke-restmethod", "iwr", "irm"), "curl"),
    **dict.fromkeys(("set-location", "push-location"), "cd"),
    "select-string": "cat",
    "write-output": "echo",
}
NAMES = frozenset(_EQUIVALENTS)

_SWITCHES = ("force", "recurse", "raw", "append", "nonewline", "usebasicparsing", "passthru", "whatif", "wait")
_PATHS = ("path", "literalpath", "filepath", "uri")
_VARIABLE = re.compile(r"\$env:(\w+)|%(\w+)%", re.IGNORECASE)
# Names that mean something else in a POSIX shell.
_ALIASES = {"rm": "Remove-Item", "rmdir": "Remove-Item", "type": "Get-Content", "cat": "Get-Content"}
_ALIAS = re.compile(rf"(^|[;|&\n])([ \t]*+)({'|'.join(_ALIASES)})(?= )", re.IGNORECASE)
_CMDLETS = {
    alias: cmdlet
    for cmdlet, aliases in {
        "remove-item": "rm ri del erase rd rmdir", "copy-item": "cp cpi copy", "move-item": "mv mi move",
        "rename-item": "ren rni", "new-item": "ni", "get-item": "gi", "get-childitem": "ls gci dir",
        "get-content": "cat gc type", "add-content": "ac", "clear-content": "clc", "select-string": "sls",
        "set-location": "cd sl chdir", "push-location": "pushd", "pop-location": "popd", "get-location": "pwd gl",
        "invoke-webrequest": "iwr", "invoke-restmethod": "irm", "invoke-expression": "iex", "invoke-command": "icm",
        "invoke-item": "ii", "start-process": "start saps", "stop-process": "kill spps", "get-process": "ps gps",
        "start-service": "sasv", "stop-service": "spsv", "write-output": "echo write", "tee-object": "tee",
        "set-item": "si", "set-itemproperty": "sp", "remove-itemproperty": "rp", "import-module": "ipmo",
    }.items()
    for alias in aliases.split()
}  # fmt: skip


def as_shell(code: str) -> str:
    code = _VARIABLE.sub(lambda match: "${" + (match[1] or match[2]).upper() + "}", code.replace("\\", "/"))
    return _ALIAS.sub(lambda match: match[1] + match[2] + _ALIASES[match[3].lower()], code)


def canonical(line: str) -> str:
    """A line of PowerShell in lowercase, with `/` in its paths and its command's own name for an alias."""
    name, space, rest = line.lower().replace("\\", "/").partition(" ")
    return _CMDLETS.get(name, name) + space + rest


def code_of(command: list[str]) -> str | None:
    """What `powershell -Command …` or `cmd /c …` runs."""
    for at, word in enumerate(command[1:-1], 2):
        if word.lower() in ("-command", "-c", "/c", "//c", "/k"):
            return as_shell(" ".join(command[at:]))
        if word.lower() in ("-encodedcommand", "-enc", "-e"):
            try:
                return as_shell(base64.b64decode(command[at]).decode("utf-16-le"))
            except ValueError:
                return UNKNOWN
    return as_shell(command[1]) if len(command) == 2 and not command[1].startswith("-") else None


def as_posix(name: str, arguments: list[str]) -> tuple[list[str], str | None] | None:
    """The POSIX command that has the same effect, and the text on its standard input."""
    if (program := _EQUIVALENTS.get(name)) is None:
        return None
    named: dict[str, str] = {}
    operands, rest = [], iter(arguments)
    for word in rest:
        option = word[1:].lower().partition(":")[0]
        if word.startswith("-"):
            switch = "recurse" if option in ("rf", "fr") else next((s for s in _SWITCHES if s.startswith(option)), None)
            named[switch or option] = "" if switch or ":" in word else next(rest, "")
        elif re.fullmatch(r"/[A-Za-z]", word):
            named["recurse" if option in "se" else option] = ""
        else:
            operands.append(word)
    if "whatif" in named:
        return ["true"], None
    if name == "select-string" and "pattern" not in named:
        del operands[:1]
    operands = [*(named[key] for key in _PATHS if key in named), *operands]
    operands += [named[key] for key in ("destination", "newname") if key in named]
    options = ["-r"] if "recurse" in named else []
    if "append" in named or name == "add-content":
        options.append("-a")
    text = None
    if program == "tee":
        text, operands = named.get("value") or " ".join(operands[1:]), operands[:1]
    elif program == "curl":
        options = [
            f"--{long}={named[key]}" for key, long in (("method", "request"), ("outfile", "output")) if key in named
        ]
    elif program in ("rm", "cat"):
        operands = [path for operand in operands for path in operand.split(",")]
    return [program, *options, "--", *operands], text
