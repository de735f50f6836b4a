"""What both `hook` and the reader need to know of a payload. `hook` runs on every call, so this imports nothing."""

from typing import Any

CLAUDE_HOOKS, CODEX_HOOKS = "claude-hooks", "codex-hooks"
# The field that `hook` and `proxy` add to what they record.
CAPTURE = "jcr_ledger"

# Every step's basis starts like this.
FROM_HOOK = "hook payload "
ANNOUNCED = FROM_HOOK + "PreToolUse"
ASKED = FROM_HOOK + "PermissionRequest"
RAN = FROM_HOOK + "PostToolUse"
CHANGED = RAN + ", with another input"
READ_ONLY = RAN + ': "Read-only file system"'
NOT_PERMITTED = RAN + ': "not permitted" or "Permission denied"'


def hook_format(payload: dict[str, Any]) -> str | None:
    """Whose hook payload this is, if it is one."""
    if not isinstance(payload.get("hook_event_name"), str) or not isinstance(payload.get("session_id"), str):
        return None
    file_name = str(payload.get("transcript_path")).replace("\\", "/").rpartition("/")[2]
    if file_name == f"{payload['session_id']}.jsonl":
        return CLAUDE_HOOKS
    is_codex = file_name.startswith("rollout-") or ("turn_id" in payload and "prompt_id" not in payload)
    return CODEX_HOOKS if is_codex else CLAUDE_HOOKS


def essence(tool_input: Any) -> Any:
    """What makes two inputs the same. From one payload to the next, clients trim a command and drop its description."""
    if not isinstance(tool_input, dict) or not isinstance(command := tool_input.get("command"), str):
        return tool_input
    return {**tool_input, "command": command.strip(), "description": None}
