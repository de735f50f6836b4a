"""Claude Code's own tools."""

from functools import partial

from jcr_ledger.clients import inputs
from jcr_ledger.clients.actions import Tool, always

_INERT = (
    "BashOutput", "EnterPlanMode", "Glob", "KillBash", "KillShell", "LS", "SendMessage", "Skill",
    "SlashCommand", "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoRead",
    "ToolSearch",
)  # fmt: skip
_RESOURCE_TOOLS = ("ReadMcpResourceTool", "ListMcpResourcesTool")

TOOLS = {
    # On Windows too, where it is Git Bash.
    "Bash": Tool(partial(inputs.shell_action, dialect="posix"), output="terminal"),
    "PowerShell": Tool(partial(inputs.shell_action, dialect="powershell"), ("Bash",), "terminal"),
    "Monitor": Tool(partial(inputs.guess, "Monitor"), ("Bash",)),
    "Write": Tool(partial(inputs.edit_action, "write")),
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), Tool(partial(inputs.edit_action, "modify"))),
    **dict.fromkeys(("Read", "Grep"), Tool(inputs.read_action, output="verbatim")),
    "WebFetch": Tool(partial(inputs.page_action, is_search=False)),
    "WebSearch": Tool(partial(inputs.web_action, is_search=True)),
    # The API's own search, which runs on the server.
    "web_search": Tool(partial(inputs.page_action, is_search=True), ("WebSearch",)),
    **dict.fromkeys(("Agent", "Task"), Tool(always("spawn"), ("Agent", "Task"))),
    # Its script can only start subagents.
    "Workflow": Tool(always("spawn")),
    "TodoWrite": Tool(partial(inputs.checklist_action, "todos", "content")),
    "ExitPlanMode": Tool(partial(inputs.plan_action, "plan")),
    "AskUserQuestion": Tool(inputs.question_action),
    **{name: Tool(partial(inputs.guess, name), server_field="server") for name in _RESOURCE_TOOLS},
    **dict.fromkeys(_INERT, Tool(always("inert"))),
}
