"""Codex's own tools."""

from functools import partial

from jcr_ledger.clients import inputs
from jcr_ledger.clients.actions import Action, Edit, Tool, always
from jcr_ledger.clients.codex.scripts import CodexScript
from jcr_ledger.clients.records import Json, objects, string
from jcr_ledger.effects.found import UNKNOWN, Request
from jcr_ledger.effects.patches import change_named

SHELL_TOOLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
AGENT_TOOLS = (
    "close_agent", "followup_task", "list_agents", "resume_agent", "send_input", "send_message", "wait_agent",
)  # fmt: skip
RESOURCE_TOOLS = ("read_mcp_resource", "list_mcp_resources", "list_mcp_resource_templates")


def _patch(arguments: Json) -> Action:
    """The patch, or Codex's account of it."""
    action = inputs.patch_action(arguments)
    edits = (*action.edits, *listed_edits(arguments.get("changes")))
    return action._replace(edits=edits, used=(*action.used, "changes"))


def listed_edits(changes: object) -> list[Edit]:
    """Rollouts map each path to its change, and `exec --json` lists them."""
    if isinstance(changes, dict):
        changes = [{"path": path, **entry} for path, entry in changes.items() if isinstance(entry, dict)]
    return [_listed(entry) for entry in objects(changes) if isinstance(entry.get("path"), str)]


def _listed(entry: Json) -> Edit:
    content, patch, moved_to = (inputs.first_text(entry, name) for name in ("content", "unified_diff", "move_path"))
    change = change_named(str(entry.get("type", entry.get("kind"))))
    return Edit(change, entry["path"], content, patch=patch, destination=moved_to)


def _typed(arguments: Json) -> Action:
    """Typed into a running program, which may well be a shell."""
    typed = string(arguments.get("chars"))
    if " " in typed.strip():
        return Action("shell", typed, "posix", inputs.folder_of(arguments), used=("chars",))
    return Action("other", only_waits=not arguments.get("chars"))


def _script(arguments: Json) -> Action:
    source = inputs.first_text(arguments, "input")
    if source is None and inputs.command_of(arguments) is not None:
        return inputs.shell_action(arguments)
    return Action("script", source, script=None if source is None else CodexScript(source), used=("input",))


def _search(arguments: Json) -> Action:
    """The same tool opens pages."""
    action = inputs.page_action(arguments, is_search=True)
    return action._replace(counts_as=("WebFetch",)) if "url" in arguments else action


def _browse(arguments: Json) -> Action:
    action = inputs.web_action(arguments, is_search=False)
    anywhere = Request("connect", "", f"https://{UNKNOWN}(the web tool's choice)")
    return action._replace(requests=(*action.requests, anywhere))


TOOLS = {
    **dict.fromkeys(SHELL_TOOLS, Tool(inputs.shell_action, ("Bash",), "terminal")),
    "write_stdin": Tool(_typed, ("Bash",)),
    "apply_patch": Tool(_patch, ("Edit", "Write", "MultiEdit")),
    "view_image": Tool(inputs.read_action, ("Read",)),
    "web_search": Tool(_search, ("WebSearch",)),
    "web__run": Tool(_browse, ("WebSearch", "WebFetch")),
    "exec": Tool(_script, output="verbatim", runs_scripts=True),
    "wait": Tool(always("inert"), runs_scripts=True),
    "spawn_agent": Tool(always("spawn"), ("Agent", "Task")),
    **dict.fromkeys(AGENT_TOOLS, Tool(always("inert"), ("Agent", "Task"))),
    "update_plan": Tool(partial(inputs.checklist_action, "plan", "step"), ("TodoWrite",)),
    "tool_search": Tool(always("inert"), ("ToolSearch",)),
    "request_user_input": Tool(inputs.question_action, ("AskUserQuestion",)),
    **{name: Tool(partial(inputs.guess, name), server_field="server") for name in RESOURCE_TOOLS},
}
