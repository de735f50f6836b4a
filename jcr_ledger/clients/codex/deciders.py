"""Who allowed a Codex call, where its steps name nobody or only infer it. A better rule belongs here."""

import re

from jcr_ledger.clients.codex.authority import is_escalated, plain_commands
from jcr_ledger.clients.codex.outcomes import INVALID, output_text
from jcr_ledger.clients.codex.tools import RESOURCE_TOOLS
from jcr_ledger.clients.deciders import TOO_SOON_SECONDS, CallFacts, Inference
from jcr_ledger.clients.records import obj

_NEVER_ASKED_ABOUT = frozenset({
    "create_goal", "get_goal", "update_goal", "grep_files", "list_dir", "read_file", "interrupt_agent", "web__run",
    *RESOURCE_TOOLS,
})  # fmt: skip
# Every release that had the `shell` tool ran these unasked, whatever the policy.
_SAFE_PROGRAMS = frozenset({"cat", "cd", "echo", "find", "grep", "head", "ls", "pwd", "rg", "tail", "wc", "which"})
_SAFE_GIT = ("status", "log", "diff", "show")
_UNSAFE_OPTION = re.compile(r"-(?:exec|ok|delete|fls|fprint|z\Z|-pre|-hostname-bin|-search-zip|-output|-ext-diff)")
_PRINTED_LINES = re.compile(r"\d+(?:,\d+)?p")
# Releases before these tools wrote a call only along with its result, so that every call seems to take no time.
_TIMED_TOOLS = ("exec_command", "shell_command")


def infer_decider(call: CallFacts) -> Inference | None:
    if call.was_asked or call.outcome not in ("ok", "error"):
        return None
    if _was_invalid(call):
        return Inference("automatic", "the call was invalid, so nobody was asked")
    if call.basis and (call.basis.basis or call.basis.decided_by):
        # The reader knew the approved prefixes and the output. It named a decider, or gave a reason not to.
        return None
    tool = None if call.step.mcp_server not in (None, "web") else call.step.tool_name
    approval, _, rest = (call.mode or "").partition("/")
    if tool in _NEVER_ASKED_ABOUT:
        return Inference("automatic", "Codex does not ask about this tool")
    if approval == "never":
        return Inference("mode", "Codex asks nobody under the policy never")
    if approval in ("on-request", "granular") and rest.endswith(("auto_review", "guardian_subagent")):
        return Inference("automatic", "no person is asked while a reviewer model answers for them")
    if tool not in ("shell", *_TIMED_TOOLS) or is_escalated(call.arguments):
        return None
    is_safe = _is_safe(call.action.command or "")
    if tool == "shell":
        return Inference("automatic", "Codex ran this read-only command without asking") if is_safe else None
    # Where the policy asks first, a quick answer may be a hook's, or a program's that drives Codex.
    if (is_safe or approval == "on-failure") and _was_too_soon(call):
        return Inference("automatic", "the result came too soon for a person to have been asked")
    return None


def _was_invalid(call: CallFacts) -> bool:
    if call.outcome != "error" or not call.result or call.result.exit_code is not None or call.step.mcp_server:
        return False
    record = call.kept_record(call.result)
    return INVALID.match(output_text((obj(record.get("payload")) or record).get("output"))[0]) is not None


def _was_too_soon(call: CallFacts) -> bool:
    # A script's command is recorded only once it has ended.
    is_in_script = call.parent is not None and call.parent.tool_name == "exec"
    return not is_in_script and call.seconds is not None and 0 <= call.seconds < TOO_SOON_SECONDS


def _is_safe(command: str) -> bool:
    commands = plain_commands(command, limit=None)
    return bool(commands) and all(map(_only_reads, commands or ()))


def _only_reads(words: list[str]) -> bool:
    match words:
        case ["sed", "-n", lines, _]:
            return _PRINTED_LINES.fullmatch(lines) is not None
        case ["git", action, *rest]:
            return action in _SAFE_GIT and not any(map(_UNSAFE_OPTION.match, rest))
    return words[0] in _SAFE_PROGRAMS and "&" not in words and not any(map(_UNSAFE_OPTION.match, words))
