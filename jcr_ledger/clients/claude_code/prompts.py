"""Who wrote the text of a Claude Code `user` record. Much of it is the client talking to the model."""

import re

from jcr_ledger.clients.records import Json, obj, string

_IDE_CONTEXT = re.compile(r"\s*<(ide_opened_file|ide_selection|ide_diagnostics|system-reminder)>.*?</\1>\s*", re.DOTALL)
_GENERATED = re.compile(
    r"<(?:task-notification|system-reminder|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr|notification)"
    r"|agent-notification|user-prompt-submit-hook|session-start-hook|post-tool-use-hook|channel|tick"
    r"|mcp-(?:resource|polling)-update|ci-monitor-event)\b"
    # Another agent's message, bare or under the client's banner.
    r"|(?:(?:Another Claude session|A peer session) sent a message[^\n:]{0,40}:\s*)?"
    r"<(?:teammate|agent|cross-session)-message\b|Another Claude session sent a message[^\n:]{0,40}:\n"
    r"|\[Cross-session idle notice\]|The coordinator sent a message while you were working:\n"
    r"|\[SYSTEM NOTIFICATION - NOT USER INPUT\]|Unknown (?:skill|slash command): \S+\Z"
    # What a hook said.
    r"|(?:Stop|SubagentStop|TeammateIdle|TaskCreated|TaskCompleted) hook (?:feedback:|blocking error)"
    r"|(?:Operation|Execution) stopped by (?:\w+ )?hook(?::|\s*\Z)|UserPrompt\w+ operation blocked by hook:"
    r"|\w+(?::\w+)? hook stopped continuation: "
    r"|Caveat: The messages below were generated"
    r"|This session is being continued from a previous conversation"
)
# How the client hands an approved plan to a fresh session.
_PLAN_OPENING = "Implement the following plan:"
_PLAN_SOURCE = re.compile(
    r"before exiting plan mode[^\n]{0,200}read the full transcript at: [^\n]*[\\/]([\w-]+)\.jsonl"
)
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")
_COMMAND = ("<command-name>", "<command-message>", "<bash-input>", "<user-memory-input>")


def tag(text: str, name: str) -> str | None:
    """The content of the first `<name>` element."""
    _, opened, rest = text.partition(f"<{name}>")
    content, closed, _ = rest.partition(f"</{name}>")
    return content.strip() if opened and closed else None


def classify(record: Json, text: str, in_subagent: bool) -> tuple[str, str, str]:
    """The step's intent, its actor, and its text without the client's wrapping."""
    opening = text.lstrip()
    origin = obj(record.get("origin")).get("kind")
    if opening.startswith("[Request interrupted by user"):
        return "interruption", "human", text
    if record.get("isMeta") or record.get("isCompactSummary") or record.get("isSynthetic"):
        return "notice", "client", text
    if string(record.get("planContent")) or planned_in(opening):
        return "agent_task", "agent", text
    if opening.startswith("<scheduled-task name="):
        return "agent_task", "client", text
    if origin not in (None, "human") or (origin is None and record.get("promptSource") == "system"):
        return "notice", "client", text
    if opening.startswith(_COMMAND) and not in_subagent:
        return "command", "human", _command(opening)
    at = 0
    while context := _IDE_CONTEXT.match(opening, at):
        at = context.end()
    typed = opening[at:]
    if origin is None and (not typed or _GENERATED.match(typed)):
        return "notice", "client", text
    if in_subagent and origin is None:
        return "agent_task", "agent", text
    return "prompt", "human", typed or text


def planned_in(text: str) -> str | None:
    """The session in which the model wrote this text, if it is an approved plan."""
    return sources[-1] if text.startswith(_PLAN_OPENING) and (sources := _PLAN_SOURCE.findall(text)) else None


def is_persons(text: str) -> bool:
    return classify({}, text, in_subagent=False)[0] in ("prompt", "command")


def classify_queued(text: str) -> tuple[str, str, str]:
    """A slash command that arrives in the middle of a turn is not run, so it starts nothing."""
    return ("notice", "human", text) if _SLASH_COMMAND.match(text) else classify({}, text, in_subagent=False)


def is_note(record: Json, text: str) -> bool:
    """Whether text beside the result of a call that can ask is what a person typed with the answer."""
    if record.get("holdsPersonsWords"):
        return True
    source = obj(record.get("permissionDecision")).get("source")
    # The client's own additions are in tags or brackets. Bare API messages have no dialog to type in.
    is_plain = not text.lstrip().startswith(("<", "[", "{", "Tool loaded"))
    return is_plain and "sessionId" in record and source in (None, "user_temporary", "user_permanent", "user_reject")


def _command(text: str) -> str:
    if (shell := tag(text, "bash-input")) is not None:
        return f"! {shell}"
    if name := tag(text, "command-name"):
        return f"/{name.removeprefix('/')} {tag(text, 'command-args') or ''}".strip()
    return text
