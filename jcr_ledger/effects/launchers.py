"""Programs that run other programs or code: wrappers such as `sudo`, shells, `xargs`, `find` and interpreters."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Protocol

from jcr_ledger.effects import inline_code, remote, windows
from jcr_ledger.effects.found import UNKNOWN, Effects, Elsewhere, Run, Scope, is_known, shown
from jcr_ledger.effects.git import git
from jcr_ledger.effects.network import DOWNLOAD, NETWORK_PROGRAMS
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import program_name
from jcr_ledger.effects.programs import FILE_PROGRAMS


class Runner(Protocol):
    def count_code(self, text: str) -> None: ...

    def script(self, text: str, scope: Scope, stdin: str) -> str: ...

    def program(self, command: list[str], scope: Scope, stdin: str) -> str: ...


MAX_ASSIGNED = 32

# Each wrapper's options that take a value, and how many operands stand before the command.
_WRAPPERS = {
    "sudo": ("u g h p C D R T U user group host prompt chdir", 0),
    "doas": ("u C", 0),
    "pkexec": ("user", 0),
    "env": ("u C S unset chdir split-string", 0),
    "timeout": ("k s kill-after signal", 1),
    "nice": ("n adjustment", 0),
    "ionice": ("c n", 0),
    "stdbuf": ("i o e", 0),
    "time": ("f o format output", 0),
    "exec": ("a", 0),
    "flock": ("w E timeout", 1),
    "watch": ("n interval", 0),
    "sshpass": ("p f d P", 0),
    "dotenv": ("e v c", 0),
    "cross-env": ("", 0),
    **dict.fromkeys(("npx", "pnpx", "bunx"), ("p package", 0)),
    "uvx": ("from with python", 0),
    **dict.fromkeys(("builtin", "busybox", "caffeinate", "command", "coproc", "noglob", "nohup", "setsid"), ("", 0)),
}
# Tools that run a command in a project's environment, and the subcommands that do so.
_ENVIRONMENTS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "conda", "hatch", "pipx", "doppler", "op", "railway"), ("run",)),
    **dict.fromkeys(("bundle", "mise", "aws-vault", "npm", "pnpm", "yarn", "bun"), ("exec", "dlx", "x")),
}
# These neither change nor read what is in a file.
_ONLY_LOOK = frozenset({
    "[", "basename", "df", "dirname", "du", "file", "ls", "readlink", "realpath", "stat", "test", "tree", "type",
    "which",
})  # fmt: skip
_ASSIGNMENT = re.compile(r"\w+=")
_OPTION_OFF = re.compile(r"\+[aefhmuvxBCEHoO]+")
_LIKE_NODE = ("tsx", "ts-node", "bun")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


def launch(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str:
    """Note a simple command's effects, and return what it prints."""
    found = scope.effects
    name = program_name(command[0])
    run = Run(len(found.runs), name, command, scope.cwd, scope.variables.copy(), stdin, scope.is_captured)
    found.commands.append(command)
    found.runs.append(run)
    changes, reads, requests, runs = len(found.changes), len(found.reads), len(found.requests), len(found.runs)
    run.stdout = _dispatch(shell, name, command, scope, stdin)
    run.changes, run.reads, run.requests = found.changes[changes:], found.reads[reads:], found.requests[requests:]
    run.started = found.runs[runs:]
    if name in remote.NAMES and (entry := remote.entry_of(name, command)):
        run.elsewhere = _visit(shell, entry, stdin)
    return run.stdout


def _visit(shell: Runner, entry: remote.Entry, stdin: str) -> Elsewhere:
    there = Scope(Effects(), None, "~")
    command = entry.command or ["sh"]
    shell.program(["sh", "-c", command] if isinstance(command, str) else command, there, stdin)
    return Elsewhere(entry.place, entry.name, there.effects)


def _dispatch(shell: Runner, name: str, command: list[str], scope: Scope, stdin: str) -> str:
    output = None
    if DOWNLOAD in command[0]:
        _note_download_run(command, scope)
    if not is_known(name):
        scope.gap(f"the command `{shown(' '.join(command))[:60]}` is only known when it runs")
    elif name in _WRAPPERS:
        output = _wrapper(shell, name, command, scope, stdin)
    elif name == "bun" and command[1:2] in (["-e"], ["--eval"]):
        _interpreter(shell, command, scope, stdin)
    elif name in _LAUNCHERS:
        output = _LAUNCHERS[name](shell, command, scope, stdin)
    elif handler := _PROGRAMS.get(name):
        output = handler([name, *command[1:]], scope, stdin)
    elif equivalent := windows.as_posix(name, command[1:]):
        output = shell.program(equivalent[0], scope, equivalent[1] or stdin)
    elif "/" in command[0] and scope.path(command[0]) in scope.written:
        text = scope.written[scope.path(command[0])]
        if not text.startswith("#!") or text.partition("\n")[0].endswith("sh"):
            output = _run_file(shell, command[0], command, scope.inside(), stdin)
    elif name not in _ONLY_LOOK:
        scope.effects.opaque.append((command, scope.cwd))
    if output is not None:
        return output
    # A download is still one after it has been unpacked or filtered.
    return DOWNLOAD if DOWNLOAD in stdin else f"{UNKNOWN}$({shown(name)[:30]} …)"


def _wrapper(shell: Runner, name: str, command: list[str], scope: Scope, stdin: str) -> str | None:
    valued, skipped = _WRAPPERS[name]
    given = split(command, valued, in_order=True)
    if name == "command" and given.has("v V"):
        return None
    inner = given.operands[skipped:]
    if assigned := list(takewhile(_ASSIGNMENT.match, inner)):
        inner, scope = inner[len(assigned) :], scope.inside()
        scope.variables.update(word.partition("=")[::2] for word in assigned[:MAX_ASSIGNED])
    if folder := given.value("C chdir" if name == "env" else "D chdir"):
        scope = scope.inside(folder)
    if name == "sudo" and given.has("e edit"):
        inner = ["sudoedit", *inner]
    elif name == "sudo" and given.has("s i") and not inner:
        inner = ["sh"]
    elif name == "watch" or (name == "env" and given.has("S split-string")):
        inner = ["eval", *given.values("S split-string"), *inner]
    elif name == "flock" and inner[:1] == ["-c"]:
        inner = ["sh", *inner]
    return shell.program(inner, scope, stdin) if inner else None


def _environment(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    if "".join(command[1:2]) not in _ENVIRONMENTS[program_name(command[0])]:
        scope.effects.opaque.append((command, scope.cwd))
        return None
    given = split(command[1:], "n p name with python project directory group extra package", in_order=True)
    inner = given.operands
    if program_name(command[0]) in ("mise", "aws-vault", "doppler", "op") and "--" in inner:
        inner = inner[inner.index("--") + 1 :]
    return shell.program(inner, scope.inside(given.value("directory")), stdin) if inner else None


def _note_download_run(command: list[str], scope: Scope) -> None:
    """A download does not carry its address, so the evidence names all that the call asked for, if they are few."""
    requests = scope.effects.requests if len(scope.effects.requests) <= 3 else []
    addresses = dict.fromkeys(each.target[:200] for each in requests if each.kind in ("fetch", "api"))
    named = f"$(download {' or '.join(addresses)})" if addresses else DOWNLOAD
    words = command if DOWNLOAD in "".join(command) else [DOWNLOAD, "|", *command]
    scope.risk("download_to_shell", [word.replace(DOWNLOAD, named, 1) for word in words])


def _run_code(shell: Runner, code: str, command: list[str], scope: Scope, stdin: str) -> str | None:
    if code.lstrip().startswith(DOWNLOAD):
        _note_download_run(command, scope)
    if code.lstrip().startswith(UNKNOWN):
        scope.gap(f"the code that `{shown(command[0])[:60]}` runs is only known when it runs")
        return None
    return shell.script(code, scope, stdin)


def _run_file(shell: Runner, path: str, command: list[str], scope: Scope, stdin: str) -> str | None:
    """A script can be followed only if the same call wrote it."""
    scope.read(path)
    # Taken out while it runs, in case it runs itself.
    code = scope.written.pop(scope.path(path), None)
    if code is None or code == UNKNOWN:
        scope.effects.opaque.append((command[command.index(path) :], scope.cwd))
        return None
    output = _run_code(shell, code, command, scope, stdin)
    scope.written[scope.path(path)] = code
    return output


def _shell(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    # `+x` turns an option off, and is no script.
    command = ["-" + word[1:] if _OPTION_OFF.fullmatch(word) else word for word in command]
    given, scope = split(command, "o O rcfile", in_order=True), scope.inside()
    if given.has("n version help"):
        return None
    if given.operands in ([], ["-"], ["/dev/stdin"]) or given.has("s"):
        return _run_code(shell, stdin, command, scope, "")
    first, *arguments = given.operands
    scope.variables.update((str(at), word) for at, word in enumerate(arguments[:9], 0 if given.has("c") else 1))
    return (_run_code if given.has("c") else _run_file)(shell, first, command, scope, stdin)


def _eval(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    return _run_code(shell, " ".join(command[1:]) or stdin, command, scope, stdin)


def _trap(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    return shell.script(command[1], scope.inside(), "") if command[2:] and not command[1].startswith("-") else None


def _source(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    return _run_file(shell, command[1], command, scope, stdin) if command[1:] else None


def _su(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    code = split(command, "c s command").value("c command")
    return _run_code(shell, code, command, scope.inside(), stdin) if code else None


def _windows_shell(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    code = windows.code_of(command)
    return None if code is None else _run_code(shell, code, command, scope.inside(), stdin)


def _xargs(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str | None:
    given = split(command, "I J n P L d E s a max-args max-procs delimiter arg-file", in_order=True)
    for path in given.values("a arg-file"):
        scope.read(path)
    items = stdin.split() if is_known(stdin) else stdin.splitlines()[:1]
    if not (mark := given.value("I J") or ("{}" if given.has("i replace") else None)):
        return shell.program([*(given.operands or ["echo"]), *items], scope, "")
    for item in items:
        shell.program([word.replace(mark, item) for word in given.operands], scope, "")
    return None


def _find(shell: Runner, command: list[str], scope: Scope, stdin: str) -> str:
    """What it finds is unknown, but lies below its starting points and has the names that it asks for."""
    words = [word for word in command[1:] if word not in ("-H", "-L", "-P", "-E")]
    tests = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    is_plain = not {"!", "-not", "-or", "-o"}.intersection(words)
    name = next((words[at + 1] for at, word in enumerate(words[:-1]) if is_plain and word in ("-name", "-iname")), "")
    found = [f"{start.rstrip('/')}/{UNKNOWN}**/{name}".rstrip("/") for start in words[:tests] or ["."]]
    rest = iter(words[tests:])
    for word in rest:
        if word == "-delete":
            for path in found:
                scope.change("delete", path)
        elif word in _FIND_ACTIONS:
            inner = list(takewhile(lambda each: each not in (";", "+"), rest))
            for path in found:
                shell.program([each.replace("{}", path) for each in inner], scope, "")
    return "\n".join(found)


def _interpreter(shell: Runner, command: list[str], scope: Scope, stdin: str) -> None:
    """Python, Node, Ruby and Perl, where the code is in the command."""
    name = "node" if program_name(command[0]) in _LIKE_NODE else program_name(command[0])
    inline = "c" if name == "python" else "e E p eval print" if name == "node" else "e E"
    given = split(command, f"{inline} m M W X I r require", in_order=name == "python")
    code, files = given.value(inline), given.operands
    if name in ("perl", "ruby") and code is not None and given.has("i p n"):
        for path in files:
            if given.has("i"):
                scope.change("modify", path, UNKNOWN)
            else:
                scope.read(path)
    if code is None and not given.has("m V version"):
        code = stdin if files[:1] in ([], ["-"]) else scope.written.get(scope.path(files[0]))
    if not given.has("i p n"):
        scope.effects.opaque.append(([name, *files, *filter(None, [code])], scope.cwd))
    if code and code.startswith(DOWNLOAD):
        _note_download_run(command, scope)
    elif code and name in ("python", "node"):
        shell.count_code(code)
        for inner in (inline_code.python if name == "python" else inline_code.javascript)(code, scope):
            if isinstance(inner, str):
                shell.script(inner, scope.inside(), "")
            else:
                shell.program(inner, scope.inside(), "")


_PROGRAMS = {**FILE_PROGRAMS, **NETWORK_PROGRAMS, "git": git}
_LAUNCHERS: dict[str, Callable[[Runner, list[str], Scope, str], str | None]] = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "fish"), _shell),
    **dict.fromkeys(("powershell", "pwsh", "cmd"), _windows_shell),
    **dict.fromkeys(("eval", "iex", "invoke-expression"), _eval),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("python", "node", "perl", "ruby", "tsx", "ts-node"), _interpreter),
    **dict.fromkeys(_ENVIRONMENTS, _environment),
    "su": _su,
    "trap": _trap,
    "xargs": _xargs,
    "find": _find,
}
