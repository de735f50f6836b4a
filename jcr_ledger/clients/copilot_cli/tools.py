"""Copilot CLI's own tools, with those of earlier releases."""

from functools import partial

from jcr_ledger.clients import inputs
from jcr_ledger.clients.actions import Action, Dialect, Tool, always
from jcr_ledger.clients.records import Json, string

SHELLS = ("bash", "powershell")
# Each reaches a shell that an earlier call started.
POLLS = tuple(f"{verb}_{shell}" for verb in ("read", "write", "stop") for shell in SHELLS)
INERT = (
    "fetch_copilot_cli_documentation", "list_agents", "list_bash", "list_powershell", "read_agent", "report_intent",
    "session_store_sql", "skill", "sql", "stop_bash", "stop_powershell", "task_complete", "write_agent",
)  # fmt: skip


def _typed(dialect: Dialect, arguments: Json) -> Action:
    """Typed into a running program, which may well be a shell."""
    typed = string(arguments.get("input")).replace("{enter}", "\n")
    return Action("shell", typed, dialect, used=("input",)) if " " in typed.strip() else Action("other")


def _editor(arguments: Json) -> Action:
    """The one tool that `view`, `create` and `edit` once were."""
    if (command := arguments.get("command")) == "view":
        return inputs.read_action(arguments)._replace(counts_as=("Read",))
    if command == "create":
        return inputs.edit_action("write", arguments)._replace(counts_as=("Write",))
    return inputs.edit_action("modify", arguments)


TOOLS = {
    "bash": Tool(partial(inputs.shell_action, dialect="posix"), ("Bash",), "terminal"),
    "powershell": Tool(partial(inputs.shell_action, dialect="powershell"), ("Bash", "PowerShell"), "terminal"),
    "write_bash": Tool(partial(_typed, "posix"), ("Bash",)),
    "write_powershell": Tool(partial(_typed, "powershell"), ("Bash", "PowerShell")),
    **dict.fromkeys(
        ("read_bash", "read_powershell"), Tool(lambda _: Action("inert", only_waits=True), ("BashOutput",))
    ),
    "view": Tool(inputs.read_action, ("Read",), "verbatim"),
    "create": Tool(partial(inputs.edit_action, "write"), ("Write",)),
    "edit": Tool(partial(inputs.edit_action, "modify"), ("Edit", "MultiEdit")),
    "str_replace_editor": Tool(_editor, ("Edit", "MultiEdit"), "verbatim"),
    "apply_patch": Tool(inputs.patch_action, ("Edit", "Write", "MultiEdit")),
    **dict.fromkeys(("grep", "rg"), Tool(inputs.read_action, ("Grep",), "verbatim")),
    "glob": Tool(always("inert"), ("Glob",)),
    "web_fetch": Tool(partial(inputs.page_action, is_search=False), ("WebFetch",)),
    "web_search": Tool(partial(inputs.web_action, is_search=True), ("WebSearch",)),
    "task": Tool(always("spawn"), ("Agent", "Task")),
    "update_todo": Tool(always("inert"), ("TodoWrite",)),
    "ask_user": Tool(
        lambda given: Action("inert", summary=inputs.first_text(given, "question", "message")), ("AskUserQuestion",)
    ),
    "exit_plan_mode": Tool(partial(inputs.plan_action, "summary"), ("ExitPlanMode",)),
    **dict.fromkeys(INERT, Tool(always("inert"))),
}
