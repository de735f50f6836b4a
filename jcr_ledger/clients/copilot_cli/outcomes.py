"""How a call ended and who decided, by its permission events and the client's own words around its result."""

import re
from typing import NamedTuple

from jcr_ledger.clients.mcp_results import result_text
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, integer, obj, string, word

_SOURCES = {"human_response": "human", "assisted_approval": "mode", "unattended_fallback": "cannot_ask"}
_REFUSALS = {
    "denied-by-rules": "rule",
    "denied-by-content-exclusion-policy": "rule",
    "denied-by-permission-request-hook": "hook",
    "denied-interactively-by-user": "human",
    "denied-no-approval-rule-and-could-not-request-from-user": "cannot_ask",
}
# How the error of a refused call starts, and whom that names.
_WORDS = {
    "Permission to run this tool was denied due": "rule",
    "Denied by content exclusion policy": "rule",
    "Denied by preToolUse hook (unable to ask": "cannot_ask",
    "Denied by preToolUse hook": "hook",
    "Denied by permission request hook": "hook",
    "Denied by user": "human",
    "The user rejected this tool call": "human",
    "The tool call required approval from the user, but the user rejected it": "human",
    "Permission denied and could not request permission": "cannot_ask",
    "Permission denied because no interactive user response": "cannot_ask",
    "Permission denied because no permission response path": "cannot_ask",
    "Permission denied because the assisted approval check": "mode",
}
_CLOSING_NOTE = re.compile(r"<((?:shellId:|exited with|(?:detached )?command (?:with|started)) [^<>]*)>\s*\Z")


class ShellNote(NamedTuple):
    """What the client adds after a command's output."""

    shell: str | None
    exit_code: int | None
    is_running: bool


def shell_note(text: str) -> ShellNote:
    note = found[1] if (found := _CLOSING_NOTE.search(text[-600:])) else ""
    shell, code = re.search(r"(?:Id|id): ([\w.-]+)", note), re.search(r"with exit code (-?\d{1,10})", note)
    is_running = not code and ("still running" in note or "background" in note)
    return ShellNote(shell[1] if shell else None, int(code[1]) if code else None, is_running)


def decision_in(completed: Json, by_hook: bool) -> Verdict:
    """The answer to a request for permission. Its outcome is `ok` if the call may run."""
    kind, source = word(obj(completed.get("result")).get("kind")) or "", word(completed.get("decisionSource"))
    outcome = "ok" if kind.startswith("approved") else "denied" if kind.startswith("denied") else "interrupted"
    basis = f"permission {kind}" + (f", decisionSource={source}" if source else "")
    if outcome == "interrupted":
        return Verdict(outcome, basis=basis)
    if by_hook:
        return Verdict(outcome, "hook", f"{basis}, resolvedByHook")
    if source in _SOURCES:
        return Verdict(outcome, _SOURCES[source], basis)
    if outcome == "denied":
        return Verdict(outcome, "rule" if source == "host_policy" else _REFUSALS.get(kind), basis)
    if source in ("host_policy", "authorization_carry_forward"):
        return Verdict(outcome, "automatic", basis)
    # Older releases name no source, and a program that embeds the client may have approved.
    return Verdict(outcome, "human_or_hook" if kind.startswith("approved-for") else None, basis)


def output_of(completion: Json) -> str:
    error = completion.get("error")
    return string(obj(error).get("message") or error) or result_text(obj(completion.get("result")))


def judge(completion: Json, text: str, decision: Verdict | None, is_shell: bool) -> Verdict:
    who, basis = (decision.decided_by, decision.basis) if decision else (None, None)
    if completion.get("success") is False:
        code = obj(completion.get("error")).get("code")
        if decision and decision.outcome != "ok":
            return decision
        if words := code != "failure" and next(filter(text.startswith, _WORDS), None):
            return Verdict("denied", _WORDS[words], words)
        if code in ("denied", "rejected"):
            return Verdict("denied", "human" if code == "rejected" else None, f"error.code={code}")
    note = shell_note(text if is_shell else "")
    exit_code = integer(obj(completion.get("shellExecution")).get("exitCode")) if is_shell else None
    exit_code = note.exit_code if exit_code is None else exit_code
    outcome = "error" if exit_code or completion.get("success") is False else "ok"
    return Verdict(outcome, who, basis, exit_code, running=note.is_running and exit_code is None)
