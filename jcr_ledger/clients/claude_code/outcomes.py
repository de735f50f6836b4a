"""How a Claude Code call ended and who decided, from the record that holds its result.

The field names mislead: `user-rejected` and `user_permanent` occur when nobody was asked, and an
interruption is worded like a refusal. So fields are tested in a fixed order, and words only where a
client is too old to have fields, at the very start of an error.
"""

import re

from msgspec.structs import replace

from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, integer, obj, string, word

_EXIT_CODE = re.compile(r"Exit code (-?\d{1,9})\b")
# The client puts its marker before the output of a command that it killed with a signal.
_STOPPED = re.compile(r"Exit code (?:1[2-9]\d|-\d+)\s+\[Request interrupted by user")
# And this after it. A subagent's record may have no other sign.
_ABORTED = "<error>Command was aborted before completion</error>"
_DECISION_FIELDS = ("source", "reasonType", "reasonCode")
_NOTE = "inferred: a person typed words with the answer"

# The opening words of an error, the outcome, who decided, and the words to quote as the basis.
_WORDS = [
    (re.compile(r"(?:<tool_use_error>)?(?:Error: )?(?:" + pattern + ")", re.DOTALL), outcome, decider, f'"{words}"')
    for pattern, outcome, decider, words in (
        (r"The user doesn't want to proceed", "denied", "human", "The user doesn't want to proceed"),
        (r"Permission for this [^\n]{0,400}[Tt]he user said:", "denied", "human", "The user said"),
        (r"The agent proposed a plan that was rejected by the user", "denied", "human", "rejected by the user"),
        (r"The user doesn't want to take this action", "interrupted", None, "doesn't want to take this action"),
        (r"\[Request interrupted by user|Interrupted by user", "interrupted", None, "interrupted by user"),
        (r"Sibling tool call errored", "interrupted", None, "Sibling tool call errored"),
        (r"Cancelled: parallel tool call", "interrupted", None, "Cancelled: parallel tool call"),
        (r"\[Tool call interrupted: the session ended", "no_result", None, "the session ended"),
        (r"Permission [^\n]{0,200}auto mode classifier", "denied", "mode", "auto mode classifier"),
        (r"Auto mode is unavailable", "denied", "mode", "Auto mode is unavailable"),
        (r"Permission to use [^\n]{0,200}(?:don't ask|dontAsk) mode", "denied", "mode", "don't ask mode"),
        (r"Permission to use [^\n]{0,200}auto-denied", "denied", "cannot_ask", "auto-denied"),
        (r"Permission to use \S+ with command .*has been denied\.\s*\Z", "denied", "rule",
         "with command … has been denied"),
        (r"Permission to (?:read|edit) [^\n]*has been denied\.\s*\Z", "denied", "rule", "has been denied"),
        (r"Permission to use [^\n]*has been denied", "denied", None, "has been denied"),
        (r"Permission for this (?:action|tool use) (?:has been|was) denied", "denied", None, "was denied"),
        (r"[^\n]{0,80}denied by your permission settings", "denied", "rule", "denied by your permission settings"),
        (r"Cannot [^\n]{0,500} while in plan mode", "denied", "mode", "while in plan mode"),
        (r"(?:PreToolUse|PermissionRequest):\S+ hook (?:blocking )?error", "denied", "hook", "hook error"),
        (r"\S+ operation blocked by hook|Hook PreToolUse:\S+ denied", "denied", "hook", "blocked by hook"),
        (r"Claude requested permissions to ", "denied", "cannot_ask", "Claude requested permissions"),
        (r"This (?:Bash )?command (?:requires approval|contains multiple operations)", "denied", "cannot_ask",
         "requires approval"),
        (r"(?:\S+ in|Output redirection to) '[^\n]{0,500}' needs approval", "denied", "cannot_ask", "needs approval"),
        (r"Tool permission request failed", "denied", "cannot_ask", "Tool permission request failed"),
        (r"Output redirection to '[^\n]{0,500}' was blocked by a deny rule", "denied", "rule", "by a deny rule"),
        (r"[^\n]{0,500} was blocked\. For security, Claude Code", "denied", None, "was blocked. For security"),
        (r"No such tool available: [^\n]{0,200} is disabled", "denied", None, "is disabled"),
        # The client's own blocks. A command's output could start with the first word, but never in this tag.
        (r"(?<=<tool_use_error>)Blocked: |Blocked: (?:standalone )?(?:sleep|Start-Sleep) ", "denied", None, "Blocked"),
        (r"Command '[^\n]{0,100}' is not allowed for security reasons", "denied", None, "for security reasons"),
        (r"Dangerous (?:rm|rmdir) operation detected", "denied", None, "Dangerous operation detected"),
        (r"[^\n]{0,200}denied by a built-in Claude Code safety check", "denied", None, "built-in safety check"),
        (r"Claude Code is unable to fetch from ", "denied", None, "unable to fetch from"),
        (r"Subagents should return findings as text", "denied", None, "should return findings as text"),
        (r"This (?:session|agent|command) is isolated in the worktree|This background session hasn't isolated",
         "denied", None, "isolated in a worktree"),
        (r"Skill \S+ cannot be used with \w+ tool due to disable-model-invocation", "denied", None,
         "disable-model-invocation"),
        (r"Skill execution blocked by permission rules", "denied", "rule", "blocked by permission rules"),
        (r"Agent type '[^\n]{0,100}' has been denied by permission rule", "denied", "rule", "by permission rule"),
        (r"Execution stopped by (?:PreToolUse )?hook", "denied", "hook", "stopped by hook"),
    )
]  # fmt: skip


def judge(record: Json, is_error: bool, text: str) -> Verdict:
    decision = obj(record.get("permissionDecision"))
    result = obj(record.get("toolUseResult"))
    ended, kind = word(record.get("toolCallEnded")), word(record.get("toolDenialKind"))
    decider, basis = _decider(decision, record)

    if ended == "end_unknown":
        return Verdict("no_result", decider, basis or "toolCallEnded=end_unknown")
    if decision.get("decision") == "reject" and decision.get("source") != "user_abort":
        return Verdict("denied", decider, basis)
    if record.get("toolDenialByPerson") is True and ended != "stopped_during_run":
        return Verdict("denied", "human", "toolDenialByPerson")
    if ended in ("stopped_during_run", "stopped_before_run"):
        return Verdict("interrupted", decider, basis or f"toolCallEnded={ended}")
    if kind in ("cancelled", "interrupted") or decision.get("source") == "user_abort":
        return Verdict("interrupted", decider, basis or f"toolDenialKind={kind}")
    if result.get("interrupted") is True:
        return Verdict("interrupted", decider, basis or "toolUseResult.interrupted")
    if not is_error:
        if not decider and text.startswith("User has approved") and "plan" in result:
            return Verdict("ok", "human", '"User has approved"')
        is_running = background_task(record) is not None
        http_status = integer(result.get("code")) if "url" in result else None
        return Verdict("ok", decider, basis, running=is_running, http_status=http_status)
    code = _EXIT_CODE.match(text)
    if text.endswith(_ABORTED):
        return Verdict("interrupted", decider, basis, int(code[1]) if code else None)
    if code:
        last_words = string(record.get("toolResultForClaude")) + text[-400:]
        was_cut_off = code[1] == "137" and "This command was cut off" in last_words
        was_stopped = was_cut_off or _STOPPED.match(text)
        return Verdict("interrupted" if was_stopped else "error", decider, basis, int(code[1]))
    if decision:
        return Verdict("error", decider, basis)
    return _refusal(record, text, ended, kind)


def with_hook(verdict: Verdict, hook_said: str | None) -> Verdict:
    """Clients that write no `permissionDecision` still note a permission hook's answer, in a record of its own."""
    if verdict.decided_by or hook_said not in ("allow", "deny"):
        return verdict
    if hook_said == "deny":
        return verdict if verdict.outcome == "ok" else Verdict("denied", "hook", "hook_permission_decision=deny")
    if verdict.outcome == "denied":
        return verdict
    return replace(verdict, decided_by="hook", basis="hook_permission_decision=allow")


def with_note(verdict: Verdict) -> Verdict:
    """Only a person who is asked can type words beside an answer."""
    return verdict if verdict.decided_by else replace(verdict, decided_by="human", basis=_NOTE)


def _refusal(record: Json, text: str, ended: str | None, kind: str | None) -> Verdict:
    """An error that carries no decision: a refusal if anything says so, else a failure."""
    if ended == "target_unavailable":
        return Verdict("denied", None, "toolCallEnded=target_unavailable")
    if kind and kind.startswith("automode"):
        return Verdict("denied", "mode", f"toolDenialKind={kind}")
    for pattern, outcome, decider, words in _WORDS:
        if pattern.match(text):
            return Verdict(outcome, decider, words)
    if kind:
        return Verdict("denied", None, f"toolDenialKind={kind}")
    if "toolResultFileRefusal" in record:
        return Verdict("error", "automatic", "toolResultFileRefusal: invalid, so nobody was asked")
    return Verdict("error")


def _decider(decision: Json, record: Json) -> tuple[str | None, str | None]:
    if not decision:
        return None, None
    values = {field: word(decision.get(field)) or "" for field in _DECISION_FIELDS}
    source, reason, code = values.values()
    shown = [f"{field}={value}" for field, value in values.items() if value not in ("", "unknown")]
    basis = " ".join(["permissionDecision", *shown])
    if "hook" in (source, reason) or code.startswith("hook:"):
        return "hook", basis
    if reason == "rule" or code.startswith("rule:"):
        return "rule", basis
    if source.startswith("user_") or record.get("toolDenialByPerson") is True:
        return "human", basis
    if reason in ("mode", "classifier") or code.startswith(("mode:", "classifier:")):
        return "mode", basis
    if source == "config" and decision.get("decision") == "accept":
        return "automatic", basis
    if source == "config" and record.get("toolDenialKind") == "user-rejected":
        return "cannot_ask", basis
    return None, basis


def background_task(record: Json) -> str | None:
    """The id under which a call that only started something will report its end."""
    result = obj(record.get("toolUseResult"))
    if result.get("status") == "async_launched":
        return word(result.get("agentId") or result.get("taskId"))
    is_monitor = "timeoutMs" in result
    return word(result.get("backgroundTaskId") or (is_monitor and result.get("taskId")))


_TASK_ENDS = {"completed": "ok", "failed": "error", "killed": "interrupted", "stopped": "interrupted"}


def task_end(status: object, exit_code: int | None) -> Verdict | None:
    outcome = _TASK_ENDS.get(string(status))
    if outcome == "ok" and exit_code:
        outcome = "error"
    return Verdict(outcome, exit_code=exit_code) if outcome else None
