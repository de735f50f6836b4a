"""Claude Code's hooks: where they are set, and how to tell its payloads from those of other programs.

Cursor, VS Code and Copilot CLI run the hooks in Claude Code's settings too, and others copy its payload's shape.
"""

import os

from jcr_ledger.clients.hook_payloads import TIMEOUTS, Hooks, transcript_parts
from jcr_ledger.quick_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

_OTHERS_FIELDS = frozenset({"cursor_version", "conversation_id", "hookEventName", "sessionId", "tool_result"})


def _file() -> "Path":
    from pathlib import Path

    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser() / "settings.json"


def _sent(payload: dict[str, Any]) -> bool:
    *folders, name = transcript_parts(payload)
    if payload.keys() & _OTHERS_FIELDS or not payload["hook_event_name"][:1].isupper():
        return False
    if folders[-2:-1] == ["projects"] and name == f"{payload['session_id']}.jsonl":
        return True
    # Another program's own folder, as in `.qwen/projects/x/chats` or `GitHub.copilot-chat/transcripts`.
    if folders[-2:-1] != ["projects"] and any(each.startswith(".") or each == "transcripts" for each in folders[-5:]):
        return False
    if name == f"{payload['session_id']}.jsonl":
        return True
    if name.startswith("rollout-") or ("turn_id" in payload and "prompt_id" not in payload):
        return False
    if not name:
        # Claude Code always names its transcript. A logging hook may drop that, and then it takes another sign.
        has_sign = payload.keys() & {"permission_mode", "prompt_id"} or str(payload.get("tool_use_id"))[:6] == "toolu_"
        if not has_sign or payload.get("transcript_path", "") is None:
            return False
    # Claude Code sends no time and the others do, but so may a logging hook add one.
    return "timestamp" not in payload or "permission_mode" in payload or "prompt_id" in payload


HOOKS = Hooks(
    format="claude-hooks",
    file=_file,
    timeouts={**TIMEOUTS, "PostToolUseFailure": TIMEOUTS["PostToolUse"]},
    sent=_sent,
    takes_args=True,
    outcome_fields=("interrupted", "backgroundTaskId"),
)
