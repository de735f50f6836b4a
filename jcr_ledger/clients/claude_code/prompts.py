"""Who wrote the text of a Claude Code `user` record. Much of it is the client talking to the model."""

import re

from jcr_ledger.clients.records import Json, obj

_IDE_CONTEXT = re.compile(r"\s*<(ide_opened_file|ide_selection|ide_diagnostics|system-reminder)>.*?</\1>\s*", re.DOTALL)
_GENERATED = re.compile(
    r"<(?:task-notification|system-reminder|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr|notification)"
    r"|agent-notification|teammate-message|user-prompt-submit-hook|session-start-hook|post-tool-use-hook|channel|tick)\b"
    r"|(?:Stop|SubagentStop) hook feedback:|Caveat: The messages below were generated"
    r"|This session is being continued from a previous conversation"
)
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


def _command(text: str) -> str:
    if (shell := tag(text, "bash-input")) is not None:
        return f"! {shell}"
    if name := tag(text, "command-name"):
        return f"/{name.removeprefix('/')} {tag(text, 'command-args') or ''}".strip()
    return text
