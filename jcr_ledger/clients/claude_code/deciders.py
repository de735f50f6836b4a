"""Who allowed a call, for the many versions of Claude Code that do not record it.

The signs follow the client's pages on permission modes, tools and subagents. A slow result proves nothing, and no sign
is used where one of the client's known exceptions could apply. docs/deciders.md lists both.
"""

import re
from collections.abc import Iterable

from jcr_ledger.clients.deciders import (
    INVALID_INPUT,
    NEVER_ASKS,
    READ_IN_PROJECT,
    TOO_SOON,
    TOO_SOON_SECONDS,
    CallFacts,
    Inference,
    is_inside,
    reads_in_project,
)
from jcr_ledger.clients.records import string
from jcr_ledger.effects.paths import resolve
from jcr_ledger.record.vocabulary import SETTLED

NEVER_ASK = frozenset({
    "Agent", "BashOutput", "CronList", "KillBash", "KillShell", "ListMcpResourcesTool", "ReadMcpResourceTool", "Task",
    "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoRead", "TodoWrite", "ToolSearch",
    # These run on the API's servers.
    "advisor", "web_search",
})  # fmt: skip
# In every mode.
_ALWAYS_ASK = frozenset({"AskUserQuestion", "ExitPlanMode"})
# Each reading tool's field for its path. Without one, it looks in the working folder.
_READ_PATHS = {"Read": "file_path", "NotebookRead": "notebook_path", "Grep": "path", "Glob": "path", "LS": "path"}
# The mode is recorded with each prompt, and these change it in the middle of a turn.
_CHANGE_MODE = ("EnterPlanMode", "ExitPlanMode")
# Where a person sits at the client. Old versions name no entry point.
_ATTENDED = (None, "cli", "claude-vscode", "claude-desktop")

# Writing to protected paths asks under `acceptEdits`. The client's list keeps growing, so any hidden name counts.
_PROTECTED = re.compile(
    r"(?:^|[\\/])(?:\.(?!claude[\\/]worktrees[\\/])[^\\/]|(?:bunfig\.toml|lefthook\.ya?ml|pyrightconfig\.json"
    r"|(?:gradle|maven)-wrapper\.properties)\Z)",
    re.IGNORECASE,
)
# These asked even under `bypassPermissions`, from the first of these versions until before the second.
_GUARDED = re.compile(
    r"\.(?<![\w.-]\.)(?:git|claude(?![\\/]worktrees[\\/])|vscode|idea|husky|gitconfig|gitmodules|bashrc|bash_profile"
    r"|zshrc|zprofile|profile|ripgreprc|mcp\.json)(?![\w-])"
)
_GUARDED_VERSIONS = (2, 1, 78), (2, 1, 126)
# Removing the root, a folder just below it or the home folder asks in every mode.
_DIRE_REMOVAL = re.compile(
    r"""rm(?<!\wrm)(?:dir)?\s[^\n;&|]{0,500}?(?<=[\s"'])(?:/\w*|~|\$\{?HOME\}?)["']?/?\*?(?![^\s;&|"'])"""
)


def infer_decider(call: CallFacts) -> Inference | None:
    if call.was_asked or (call.basis and call.basis.decided_by):
        return None
    if call.outcome == "error" and _was_invalid(call.output):
        return INVALID_INPUT
    if not _ran(call):
        return None
    tool = None if call.step.mcp_server else call.step.tool_name
    if tool in NEVER_ASK:
        return NEVER_ASKS
    if tool in _ALWAYS_ASK:
        return _by_answer(call)
    if tool in _READ_PATHS and reads_in_project(call, _paths_read(call, _READ_PATHS[tool])):
        return READ_IN_PROJECT
    return _by_mode(call) or _by_speed(call)


def _was_invalid(output: str) -> bool:
    """The client checks an input before it looks at permissions."""
    return output.startswith("<tool_use_error>") and "Error calling tool" not in output[:40]


def _ran(call: CallFacts) -> bool:
    """Any other error may be a refusal, in the words of a person, a hook or the SDK's host."""
    if call.outcome == "denied" or call.result is None:
        return False
    return call.outcome == "ok" or call.result.exit_code is not None or call.result.weight == SETTLED


def _paths_read(call: CallFacts, field: str) -> Iterable[str]:
    arguments = call.arguments
    paths = [string(arguments.get(field)) or "."]
    if call.step.tool_name == "Glob":
        paths.append(string(arguments.get("pattern")))
    return paths


def _by_answer(call: CallFacts) -> Inference | None:
    """A teammate's plan goes to its lead, and a question can time out, so the result must name the user."""
    was_answered = call.output.startswith(
        ("User has answered", "Your questions have been answered", "User has approved")
    )
    if was_answered and (call.seconds or 0) >= TOO_SOON_SECONDS and _is_attended(call):
        return Inference("human_or_hook", "this tool always asks, and it got an answer")
    return None


def _by_mode(call: CallFacts) -> Inference | None:
    mode = _mode_in_force(call)
    if mode == "bypassPermissions" and not _asks_despite_bypass(call):
        return Inference("mode", "bypassPermissions mode asks for no approval")
    if mode == "auto" and not _is_dire(call):
        return Inference("mode", "auto mode decides in place of a person")
    if mode == "acceptEdits" and _edits_plainly(call):
        return Inference("mode", "acceptEdits mode allows edits inside the project")
    if mode == "dontAsk":
        return Inference("automatic", "dontAsk mode runs only what is allowed beforehand")
    return None


def _mode_in_force(call: CallFacts) -> str | None:
    if call.is_mode_from_hook:
        return call.mode
    step, mode = call.step, call.mode
    if mode is None and call.parent and call.parent.permission_mode in ("bypassPermissions", "auto"):
        # A subagent can have a mode of its own, but these of its parent override it.
        step, mode = call.parent, call.parent.permission_mode
    return None if mode in (None, "default", "plan") or call.earlier_calls(step, _CHANGE_MODE) else mode


def _edits_plainly(call: CallFacts) -> bool:
    project, edits = call.project, call.action.edits
    if call.step.mcp_server or not edits or not project:
        return False
    paths = [resolve(edit.path, call.cwd or project) for edit in edits]
    return all(is_inside(path, project, None) and not _PROTECTED.search(path) for path in paths)


def _is_dire(call: CallFacts) -> bool:
    return _DIRE_REMOVAL.search(call.action.command or "") is not None


def _asks_despite_bypass(call: CallFacts) -> bool:
    if _is_dire(call):
        return True
    if not any(map(_GUARDED.search, [call.action.command or "", *(edit.path for edit in call.action.edits)])):
        return False
    version = tuple(map(int, re.findall(r"\d{1,9}", string(call.kept_record(call.step).get("version")))))
    return not version or _GUARDED_VERSIONS[0] <= version < _GUARDED_VERSIONS[1]


def _by_speed(call: CallFacts) -> Inference | None:
    if 0 < (call.seconds or 0) < TOO_SOON_SECONDS and _is_attended(call):
        return TOO_SOON
    return None


def _is_attended(call: CallFacts) -> bool:
    """Under the SDK a program answers, at once, and may or may not speak for a person."""
    record = call.kept_record(call.step)
    if "sessionId" not in record or record.get("entrypoint") not in _ATTENDED:
        return False
    return "entrypoint" in record or not call.prompt or call.kept_record(call.prompt).get("promptSource") != "sdk"
