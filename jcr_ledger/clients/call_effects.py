"""What a tool call does to files and networks, as far as its input shows."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jcr_ledger.clients.codex.scripts import inner_calls
from jcr_ledger.effects import windows
from jcr_ledger.effects.found import UNKNOWN, Effects, Scope, is_known, shown
from jcr_ledger.effects.network import http_request
from jcr_ledger.effects.patches import added_lines, apply_patch, change_file
from jcr_ledger.effects.paths import is_windows
from jcr_ledger.effects.prefilter import may_matter, script_may_matter
from jcr_ledger.effects.risks import risks_of
from jcr_ledger.effects.shell import follow
from jcr_ledger.record.texts import Detail

SHELL_TOOLS = frozenset(
    {"Bash", "PowerShell", "shell", "shell_command", "exec_command", "local_shell", "container.exec"}
)
SCRIPT_TOOL = "exec"
MAX_STORED_VALUE = 2000

# The clients' own tools that touch no file and no host of the agent's choosing.
INERT_TOOLS = frozenset({
    "Agent", "AskUserQuestion", "BashOutput", "EnterPlanMode", "ExitPlanMode", "Glob", "KillBash", "KillShell", "LS",
    "SendMessage", "Skill", "SlashCommand", "Task", "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop",
    "TaskUpdate", "TodoRead", "TodoWrite", "ToolSearch", "close_agent", "followup_task", "list_agents",
    "request_user_input", "send_message", "spawn_agent", "tool_search", "update_plan", "wait", "wait_agent",
})  # fmt: skip

# Other tools, an MCP server's among them, are known by the words in their names and the fields of their input.
_ACTIONS = {
    **dict.fromkeys(("write", "save", "overwrite", "put", "truncate"), "write"),
    **dict.fromkeys(("edit", "append", "replace", "insert", "update", "patch", "modify"), "modify"),
    **dict.fromkeys(("create", "mkdir"), "create"),
    **dict.fromkeys(("delete", "remove", "unlink", "rm"), "delete"),
    **dict.fromkeys(("move", "rename"), "move"),
    **dict.fromkeys(("read", "view", "cat", "grep", "open", "upload"), "read"),
    **dict.fromkeys(("shell", "bash", "command", "exec", "execute", "run", "terminal", "process", "monitor"), "run"),
    "copy": "copy",
}
_PATH_FIELDS = ("file_path", "notebook_path", "path", "paths", "filePath", "relative_path", "filename", "file")
_REPOSITORY_FIELDS = frozenset({"repo", "repository", "repository_full_name", "repo_full_name"})
_URL_FIELDS = ("url", "urls", "uri", "endpoint")
_WEB_URL = re.compile(r"(?:https?|wss?|s?ftps?|file)://", re.IGNORECASE)
_SHELL = re.compile(r"(?:sh|shell)(?:\.exe)?\Z", re.IGNORECASE)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")
# Codex applies such a command itself, even when the here-document is never closed.
_ONLY_A_PATCH = re.compile(r"""\s*(?:apply_?patch\s*<<\s*(['"])(\w+)\1\s*)?\*\*\* Begin Patch""")


def command_of(arguments: dict[str, Any]) -> str | None:
    """A shell tool's command as one line of shell, without the `bash -lc` around it."""
    command = arguments.get("command", arguments.get("cmd"))
    if isinstance(command, list) and command and all(isinstance(word, str) for word in command):
        if len(command) == 3 and command[1] in ("-c", "-lc", "-Command") and _SHELL.search(command[0]):
            return str(command[2])
        return " ".join(word if re.fullmatch(r"[\w@%+=:,./-]+", word) else _quoted(word) for word in command)
    return command if isinstance(command, str) else None


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def effects_of(tool: str, arguments: dict[str, Any], cwd: str | None) -> Effects:
    """Everything that can be told of a call. A script has no effects but those of its `inner_calls`."""
    scope = Scope.at(cwd)
    _follow_call(tool, arguments, scope, screened=False)
    return scope.effects


def call_effects(tool: str, arguments: dict[str, Any], cwd: str | None) -> list[Detail]:
    """What the views need of a call: the known files that it changes, its requests and its risks."""
    if tool in INERT_TOOLS:
        return []
    scope = Scope.at(cwd)
    if tool == SCRIPT_TOOL and isinstance(script := arguments.get("input"), str):
        for call in inner_calls(script) if script_may_matter(script) else ():
            _follow_call(call.tool, call.arguments, scope, screened=True)
    else:
        _follow_call(tool, arguments, scope, screened=True)
    found = scope.effects
    return list(dict.fromkeys(_details(found))) if found.changes or found.reads or found.requests or found.risks else []


def _details(effects: Effects) -> Iterator[Detail]:
    def detail(kind: str, label: str, value: str) -> Detail:
        return Detail(kind, label, shown(value)[:MAX_STORED_VALUE].replace("\0", "\N{SYMBOL FOR NULL}"))

    for use in effects.changes:
        if is_known(use.path):
            yield detail("file", use.action, use.path)
    for request in effects.requests:
        if is_known(origin := request.origin or ""):
            yield detail("web", f"{request.kind} {request.method} {origin[:300]}", request.target)
    for risk in risks_of(effects):
        yield detail("risk", *risk)


@lru_cache(maxsize=1024)
def _name_words(tool: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _NAME_WORD.findall(tool.rpartition("__")[2]))


@lru_cache(maxsize=1024)
def _action_of(tool: str) -> str | None:
    return next((_ACTIONS[word] for word in _name_words(tool) if word in _ACTIONS), None)


@lru_cache(maxsize=1024)
def is_search(tool: str) -> bool:
    return "search" in _name_words(tool) and tool not in INERT_TOOLS


def _follow_call(tool: str, arguments: dict[str, Any], scope: Scope, screened: bool) -> None:
    """If `screened`, work whose result would not be stored is skipped."""
    if tool in INERT_TOOLS:
        return
    if isinstance(folder := arguments.get("workdir") or arguments.get("cwd"), str):
        scope = scope.inside(folder)
    action, command = _action_of(tool), command_of(arguments)
    if tool == "apply_patch":
        _patch(arguments, scope)
    elif tool == "write_stdin":
        # Typed into a running program, which may well be a shell.
        if isinstance(typed := arguments.get("chars"), str) and " " in typed.strip():
            follow(typed, scope.inside())
    elif command is not None and (tool in SHELL_TOOLS or action == "run"):
        _command(tool, command, arguments, scope, screened)
    elif tool in SHELL_TOOLS or not is_known(tool):
        scope.gap("what the call runs is not recorded")
    else:
        # An editor tool may name its action in a field.
        action = "read" if command == "view" else action
        if action and action != "run" and _REPOSITORY_FIELDS.isdisjoint(arguments):
            _files(action, arguments, scope, screened)
        if is_search(tool) or tool == "web__run" or not arguments.keys().isdisjoint(_URL_FIELDS):
            _requests(tool, arguments, scope)


def _command(tool: str, command: str, arguments: dict[str, Any], scope: Scope, screened: bool) -> None:
    if (start := _ONLY_A_PATCH.match(command)) and _ends_with_patch(command, start[2]):
        scope.effects.commands.append(["apply_patch"])
        apply_patch(scope, command)
    elif not screened or may_matter(command):
        # On Windows, Claude Code's Bash is Git Bash, and Codex's shell is PowerShell.
        words = arguments.get("command")
        names_bash = tool == "Bash" or (isinstance(words, list) and words[1:2] == ["-lc"])
        is_powershell = tool == "PowerShell" or (isinstance(words, list) and words[1:2] == ["-Command"])
        if is_powershell or (is_windows(scope.cwd) and not names_bash):
            command = windows.as_shell(command)
        follow(command, scope.inside())


def _ends_with_patch(command: str, delimiter: str | None) -> bool:
    if delimiter is None:
        return command.rstrip().endswith("*** End Patch")
    return not command.partition(f"\n{delimiter}\n")[2].strip()


def _patch(arguments: dict[str, Any], scope: Scope) -> None:
    """The patch, or Codex's account of it: rollouts map each path to its change, and `exec --json` lists them."""
    if isinstance(patch := arguments.get("input") or arguments.get("patch") or arguments.get("command"), str):
        apply_patch(scope, patch)
    changes = arguments.get("changes")
    if isinstance(changes, dict):
        changes = [{"path": path, **entry} for path, entry in changes.items() if isinstance(entry, dict)]
    for entry in changes if isinstance(changes, list) else ():
        if isinstance(entry, dict) and isinstance(path := entry.get("path"), str):
            diff, moved_to = _text(entry, "unified_diff"), _text(entry, "move_path")
            added = added_lines(diff) if diff is not None else _text(entry, "content")
            change_file(
                scope, str(entry.get("type", entry.get("kind"))), path, moved_to, UNKNOWN if added is None else added
            )


def _text(fields: dict[str, Any], *names: str) -> str | None:
    return next((value for name in names if isinstance(value := fields.get(name), str)), None)


def _texts(fields: dict[str, Any], names: tuple[str, ...]) -> list[str]:
    values = [fields[name] for name in names if name in fields]
    return [
        text for value in values for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)
    ]


def _files(action: str, arguments: dict[str, Any], scope: Scope, screened: bool) -> None:
    if action in ("move", "copy"):
        source = _text(arguments, "source", "src", "from", "old_path", "path")
        destination = _text(arguments, "destination", "dest", "to", "new_path")
        if source and destination:
            follow(["mv" if action == "move" else "cp", "--", source, destination], scope)
        return
    paths = _texts(arguments, _PATH_FIELDS)
    if action == "read" and (names := _text(arguments, "glob")) and not names.startswith("!"):
        paths.append(f"{paths[0] if paths else '.'}/{names}")
    for path in paths:
        if action == "read":
            scope.read(path)
        elif action == "delete":
            scope.change(action, path, recursive=True)
        else:
            scope.change(action, path, UNKNOWN if screened else _added(arguments))


def _added(arguments: dict[str, Any]) -> str:
    """The lines that an edit's new text has and its old text lacks."""
    edits, added = arguments.get("edits"), []
    for edit in edits if isinstance(edits, list) else [arguments]:
        fields = edit if isinstance(edit, dict) else {}
        new = _text(fields, "new_string", "content", "new_source", "newText", "new_str", "file_text", "text")
        if old := _text(fields, "old_string", "oldText", "old_str"):
            had = Counter(old.split("\n"))
            lines = []
            for line in (new or "").split("\n"):
                had[line] -= 1
                if had[line] < 0:
                    lines.append(line)
            new = "\n".join(lines)
        added.append(UNKNOWN if new is None else new)
    return "\n".join(added)


def _requests(tool: str, arguments: dict[str, Any], scope: Scope) -> None:
    takes_bare_host = not {"fetch", "navigate"}.isdisjoint(_name_words(tool))
    urls = [url for url in _texts(arguments, _URL_FIELDS) if _WEB_URL.match(url) or takes_bare_host]
    for url in urls:
        if tool in ("WebFetch", "web_search") and not url.startswith("file:"):
            scope.request("fetch", "GET", url if "://" in url else f"https://{url}")
        else:
            http_request(scope, _text(arguments, "method") or "GET", url)
    if not urls and is_search(tool):
        for query in _texts(arguments, ("query", "queries", "q")):
            scope.request("search", "", query)
    if tool == "web__run":
        scope.request("connect", "", f"https://{UNKNOWN}(the web tool's choice)")
