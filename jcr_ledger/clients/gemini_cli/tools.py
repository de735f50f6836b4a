"""Gemini CLI's own tools, with the names and fields of earlier releases."""

import re
from functools import partial

from jcr_ledger.clients import inputs
from jcr_ledger.clients.actions import Action, Edit, Replacement, Tool, always
from jcr_ledger.clients.inputs import first_text
from jcr_ledger.clients.records import Json, integer, string

_INERT = (
    "activate_skill", "complete_task", "get_internal_docs", "list_background_processes", "read_background_output",
    "tracker_add_dependency", "tracker_create_task", "tracker_get_task", "tracker_list_tasks", "tracker_update_task",
    "tracker_visualize", "update_topic",
)  # fmt: skip
_AGENTS = ("invoke_agent", "delegate_to_agent", "codebase_investigator", "cli_help", "generalist")
_RESOURCE_TOOLS = ("read_mcp_resource", "list_mcp_resources")
_URL = re.compile(r"""https?://[^\s"'<>]*[^\s"'<>.,;:)]""")


def _shell(arguments: Json) -> Action:
    return inputs.shell_action(arguments)._replace(folder=first_text(arguments, "dir_path", "directory") or None)


def _replace(arguments: Json) -> Action:
    path, old, new = (first_text(arguments, name) for name in ("file_path", "old_string", "new_string"))
    everywhere = arguments.get("allow_multiple") is True or (integer(arguments.get("expected_replacements")) or 1) > 1
    change = Edit("modify", path or "", replacements=(Replacement(old, new, everywhere),))
    # Replacing nothing makes a new file.
    edits = (Edit("create", path, new) if old == "" else change,) if path else ()
    return Action("edit", edits=edits, used=("file_path", "old_string", "new_string"))


def _read(arguments: Json) -> Action:
    path = first_text(arguments, "file_path", "absolute_path")
    return Action("read", reads=(path,) if path else ())


def _read_many(arguments: Json) -> Action:
    lists = (arguments.get(name) for name in ("paths", "include"))
    return Action(
        "read", reads=tuple(filter(None, (string(path) for each in lists if isinstance(each, list) for path in each)))
    )


def _search(arguments: Json) -> Action:
    folder, names = first_text(arguments, "dir_path", "path"), first_text(arguments, "include_pattern", "include")
    return inputs.read_action({"path": folder, "glob": names})


def _fetch(arguments: Json) -> Action:
    """The addresses stand in a prompt for the model that reads the pages."""
    urls = first_text(arguments, "url") or list(dict.fromkeys(_URL.findall(string(arguments.get("prompt")))))
    return inputs.page_action({"url": urls}, is_search=False)


def _list(arguments: Json) -> Action:
    return Action("inert", summary=first_text(arguments, "dir_path", "path"))


TOOLS = {
    "run_shell_command": Tool(_shell, ("Bash",), "terminal"),
    "write_file": Tool(partial(inputs.edit_action, "write"), ("Write",)),
    "replace": Tool(_replace, ("Edit", "MultiEdit")),
    "read_file": Tool(_read, ("Read",), "verbatim"),
    "read_many_files": Tool(_read_many, ("Read",), "verbatim"),
    **dict.fromkeys(("grep_search", "search_file_content"), Tool(_search, ("Grep",), "verbatim")),
    "glob": Tool(always("inert"), ("Glob",)),
    "list_directory": Tool(_list, ("LS",)),
    "web_fetch": Tool(_fetch, ("WebFetch",)),
    "google_web_search": Tool(partial(inputs.web_action, is_search=True), ("WebSearch",)),
    **dict.fromkeys(_AGENTS, Tool(always("spawn"), ("Agent", "Task"))),
    "write_todos": Tool(partial(inputs.checklist_action, "todos", "description"), ("TodoWrite",)),
    "ask_user": Tool(inputs.question_action, ("AskUserQuestion",)),
    "enter_plan_mode": Tool(always("inert"), ("EnterPlanMode",)),
    "exit_plan_mode": Tool(always("inert"), ("ExitPlanMode",)),
    **{name: Tool(partial(inputs.guess, name), server_field="serverName") for name in _RESOURCE_TOOLS},
    **dict.fromkeys(_INERT, Tool(always("inert"))),
}
