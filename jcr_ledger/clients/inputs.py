"""Actions from the shapes of input that many tools share, and a guess at a tool that no client knows.

Such a tool, as an MCP server's is, is known by the words in its name and by field names that are in common use.
"""

import re
from functools import lru_cache
from typing import Any

from jcr_ledger.clients.actions import Action, Dialect, Edit, Question, Replacement
from jcr_ledger.clients.mcp_names import bare_name
from jcr_ledger.clients.records import Json, as_json, obj, objects, string
from jcr_ledger.effects import patches
from jcr_ledger.effects.found import Request, is_known

_VERBS = {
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
_NEW_FIELDS = ("new_string", "content", "new_source", "newText", "new_str", "file_text", "text")
_OLD_FIELDS = ("old_string", "oldText", "old_str")
_PATCH_FIELDS = ("input", "patch", "command")
_REPOSITORY_FIELDS = frozenset({"repo", "repository", "repository_full_name", "repo_full_name"})
_URL_FIELDS = ("url", "urls", "uri", "endpoint")
# The fields that best say what a call is for, best first.
_TELLING_FIELDS = (
    "file_path", "notebook_path", "pattern", "url", "query", "path", "description", "subject", "skill",
    "task_name", "sql", "message", "prompt", "input", "preview",
)  # fmt: skip
_DIALECTS: dict[str, Dialect] = {"-lc": "posix", "-Command": "powershell"}
_WEB_URL = re.compile(r"(?:https?|wss?|s?ftps?|file)://", re.IGNORECASE)
_SHELL = re.compile(r"(?:sh|shell)(?:\.exe)?\Z", re.IGNORECASE)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")


def first_text(fields: Json, *names: str) -> str | None:
    return next((value for name in names if isinstance(value := fields.get(name), str)), None)


def _all_texts(fields: Json, names: tuple[str, ...]) -> list[str]:
    values = [fields[name] for name in names if name in fields]
    return [
        text for value in values for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)
    ]


def folder_of(arguments: Json) -> str | None:
    return string(arguments.get("workdir") or arguments.get("cwd") or arguments.get("working_directory")) or None


def command_of(arguments: Json) -> str | None:
    """A command as one line of shell, without the `bash -lc` around it."""
    command = arguments.get("command", arguments.get("cmd"))
    if isinstance(command, list) and command and all(isinstance(word, str) for word in command):
        if len(command) == 3 and command[1] in ("-c", "-lc", "-Command") and _SHELL.search(command[0]):
            return str(command[2])
        return " ".join(word if re.fullmatch(r"[\w@%+=:,./-]+", word) else _quoted(word) for word in command)
    return command if isinstance(command, str) else None


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def shell_action(arguments: Json, dialect: Dialect = "native") -> Action:
    words = arguments.get("command")
    if isinstance(words, list) and len(words) > 1:
        dialect = _DIALECTS.get(string(words[1]), dialect)
    return Action("shell", command_of(arguments), dialect, folder_of(arguments), used=("command", "cmd"))


def read_action(arguments: Json) -> Action:
    paths = _all_texts(arguments, _PATH_FIELDS)
    if (names := first_text(arguments, "glob")) and not names.startswith("!"):
        paths.append(f"{paths[0] if paths else '.'}/{names}")
    return Action("read", folder=folder_of(arguments), reads=tuple(paths))


def edit_action(change: str, arguments: Json) -> Action:
    """`change` is as in `Edit`."""
    used = (*_PATH_FIELDS, *_OLD_FIELDS, *_NEW_FIELDS, "edits")
    return Action("edit", folder=folder_of(arguments), edits=tuple(_edits(change, arguments)), used=used)


def _edits(change: str, arguments: Json) -> list[Edit]:
    if change in ("move", "copy"):
        source = first_text(arguments, "source", "src", "from", "old_path", "path")
        destination = first_text(arguments, "destination", "dest", "to", "new_path")
        return [Edit(change, source, destination=destination)] if source and destination else []
    paths = _all_texts(arguments, _PATH_FIELDS)
    if change == "delete":
        return [Edit(change, path, recursive=True) for path in paths]
    listed = arguments.get("edits")
    parts = tuple(map(_replacement, listed if isinstance(listed, list) else [arguments]))
    if change != "modify" and len(parts) == 1 and not parts[0].old:
        return [Edit(change, path, parts[0].new) for path in paths]
    return [Edit(change, path, replacements=parts) for path in paths]


def _replacement(given: Any) -> Replacement:
    fields = obj(given)
    old, new = first_text(fields, *_OLD_FIELDS), first_text(fields, *_NEW_FIELDS)
    return Replacement(old, new, everywhere=fields.get("replace_all") is True)


def patch_edits(patch: str) -> tuple[Edit, ...]:
    """The files of a patch that opens with `*** Begin Patch`."""
    return tuple(
        Edit(each.change, each.path, patch=each.hunks, destination=each.moved_to) for each in patches.files(patch)
    )


def patch_action(arguments: Json) -> Action:
    patch = string(next(filter(None, map(arguments.get, _PATCH_FIELDS)), None))
    return Action("edit", folder=folder_of(arguments), edits=patch_edits(patch), used=_PATCH_FIELDS)


def web_action(arguments: Json, is_search: bool, takes_bare_host: bool = False) -> Action:
    urls = [url for url in _all_texts(arguments, _URL_FIELDS) if takes_bare_host or _WEB_URL.match(url)]
    requests = [Request("http", first_text(arguments, "method") or "GET", url) for url in urls]
    if is_search and not urls:
        requests = [Request("search", "", query) for query in _all_texts(arguments, ("query", "queries", "q"))]
    return Action("fetch", folder=folder_of(arguments), requests=tuple(requests))


def page_action(arguments: Json, is_search: bool) -> Action:
    """For a tool that can only get pages, whatever their address looks like, or search for them."""
    action = web_action(arguments, is_search, takes_bare_host=not is_search)
    return action._replace(requests=tuple(map(_as_page, action.requests)))


def _as_page(request: Request) -> Request:
    url = request.target
    if request.kind == "search" or url.startswith("file:"):
        return request
    return Request("fetch", "GET", url if "://" in url else f"https://{url}")


def checklist_action(field: str, wording: str, arguments: Json) -> Action:
    """For a plan: a list under `field`, each of whose items has a `status`, and its words under `wording`."""
    items = tuple((string(item.get("status")), string(item.get(wording))) for item in objects(arguments.get(field)))
    return Action("inert", checklist=items, used=(field,))


def plan_action(field: str, arguments: Json) -> Action:
    return Action("inert", plan=string(arguments.get(field)))


def question_action(arguments: Json) -> Action:
    questions = tuple(
        Question(string(each.get("id")) or str(number), string(each.get("question")))
        for number, each in enumerate(objects(arguments.get("questions")))
    )
    return Action("inert", questions=questions, summary=questions[0].text if questions else None)


@lru_cache(maxsize=1024)
def _name_words(tool: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _NAME_WORD.findall(bare_name(tool)))


@lru_cache(maxsize=1024)
def _verb_of(tool: str) -> str | None:
    return next((_VERBS[word] for word in _name_words(tool) if word in _VERBS), None)


def is_named_search(tool: str) -> bool:
    return "search" in _name_words(tool)


def guess(tool: str, arguments: Json) -> Action:
    verb, command, words = _verb_of(tool), command_of(arguments), _name_words(tool)
    # A tool that a script picks as it runs could be a shell.
    if (verb == "run" and command is not None) or not is_known(tool):
        return shell_action(arguments)
    if "patch" in words and (patch := patch_action(arguments)).edits:
        return patch
    # An editor may name what it does in a field.
    verb = "read" if command == "view" else verb
    requests = web_action(arguments, "search" in words, "fetch" in words or "navigate" in words).requests
    if verb and verb != "run" and _REPOSITORY_FIELDS.isdisjoint(arguments):
        action = read_action(arguments) if verb == "read" else edit_action(verb, arguments)
        if action.reads or action.edits:
            return action._replace(requests=requests)
    values = (str(value) for value in arguments.values() if isinstance(value, str | int))
    operation = ("_".join(_name_words(tool.rpartition(".")[2])), *values)
    return Action("fetch" if requests else "other", folder=folder_of(arguments), requests=requests, operation=operation)


def telling_words(arguments: Json) -> str:
    """What best says what a call is for, or else its whole input."""
    telling = next((value for field in _TELLING_FIELDS if (value := string(arguments.get(field)))), None)
    return telling or ", ".join(f"{name}: {string(value) or as_json(value)}" for name, value in arguments.items())


def reason_of(arguments: Json) -> str | None:
    """Why the agent said that it made the call."""
    return string(arguments.get("justification") or arguments.get("description")) or None
