"""opencode's own tools, and how to tell an MCP server's from them."""

import re
from functools import partial

from jcr_ledger.clients import inputs
from jcr_ledger.clients.actions import Action, Edit, Replacement, Tool, always
from jcr_ledger.clients.records import Json, objects, string

EDIT_TOOLS = ("edit", "write", "multiedit", "patch", "apply_patch")

_RESOURCE_TOOLS = ("read_mcp_resource", "list_mcp_resources", "list_mcp_resource_templates")
# The first word, and any that follow which a tool's name would hardly start with.
_SERVER = re.compile(r"([^_]+(?:_(?:[^_]*[-\d][^_]*|mcp|server)(?=_))*)_.", re.DOTALL)


def likely_server(tool: str) -> str | None:
    """A server's tools are named `SERVER_TOOL`, with no mark, and both names may hold `_`."""
    named = None if tool in TOOLS else _SERVER.match(tool)
    return named[1] if named else None


def _edit(arguments: Json) -> Action:
    path, used = string(arguments.get("filePath")), ("filePath", "oldString", "newString", "replaceAll", "edits")
    changes = tuple(map(_replacement, objects(arguments.get("edits")) or [arguments]))
    # An empty old text replaces the whole file.
    is_whole = len(changes) == 1 and changes[0].old == ""
    edit = Edit("write", path, changes[0].new) if is_whole else Edit("modify", path, replacements=changes)
    return Action("edit", edits=(edit,) if path else (), used=used)


def _replacement(fields: Json) -> Replacement:
    old, new = inputs.first_text(fields, "oldString"), inputs.first_text(fields, "newString")
    return Replacement(old, new, everywhere=fields.get("replaceAll") is True)


def _patch(arguments: Json) -> Action:
    return Action("edit", edits=inputs.patch_edits(string(arguments.get("patchText"))), used=("patchText",))


def _read(arguments: Json) -> Action:
    return inputs.read_action(arguments)._replace(summary=string(arguments.get("filePath")) or None)


def _grep(arguments: Json) -> Action:
    return inputs.read_action({"path": arguments.get("path"), "glob": arguments.get("include")})


TOOLS = {
    "bash": Tool(inputs.shell_action, ("Bash",), "terminal"),
    "write": Tool(partial(inputs.edit_action, "write"), ("Write",)),
    "edit": Tool(_edit, ("Edit",)),
    "multiedit": Tool(_edit, ("Edit", "MultiEdit")),
    **dict.fromkeys(("apply_patch", "patch"), Tool(_patch, ("Edit", "Write", "MultiEdit"))),
    "read": Tool(_read, ("Read",), "verbatim"),
    "grep": Tool(_grep, ("Grep",), "verbatim"),
    "lsp": Tool(_read, output="verbatim"),
    "glob": Tool(always("inert"), ("Glob",)),
    "list": Tool(always("inert"), ("LS",)),
    "webfetch": Tool(partial(inputs.page_action, is_search=False), ("WebFetch",)),
    **dict.fromkeys(("websearch", "codesearch"), Tool(partial(inputs.web_action, is_search=True), ("WebSearch",))),
    "task": Tool(always("spawn"), ("Agent", "Task")),
    "todowrite": Tool(partial(inputs.checklist_action, "todos", "content"), ("TodoWrite",)),
    "question": Tool(inputs.question_action, ("AskUserQuestion",)),
    "plan_enter": Tool(always("inert"), ("EnterPlanMode",)),
    "plan_exit": Tool(always("inert"), ("ExitPlanMode",)),
    # Each call in a `batch` is recorded by itself too.
    **dict.fromkeys(("todoread", "skill", "batch", "invalid"), Tool(always("inert"))),
    **{name: Tool(partial(inputs.guess, name), server_field="server") for name in _RESOURCE_TOOLS},
}
