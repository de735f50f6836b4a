"""How a call ended, by its status and the client's own words at the start or the end of its result."""

import re

from jcr_ledger.clients.gemini_cli.prompts import responses_in, words_in
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, obj, string, text_of

SHELL = "run_shell_command"
FINISHED = ("success", "error", "cancelled")
# A run that cannot ask is not offered these, and a call of one is answered as if it did not exist.
_WITHHELD = frozenset({SHELL, "write_file", "replace", "web_fetch", "activate_skill"})

_WRAPPED = re.compile(r"<untrusted_context>\n(.*)\n</untrusted_context>", re.DOTALL)
_REFUSED = re.compile(r"\[Operation Cancelled\] (?:Reason: )?(User denied execution|User did not allow tool call)")
_BY_POLICY = re.compile(r'Tool execution (?:for "[^\n]*?" )?denied by policy\.(.*)', re.DOTALL)
_CANNOT_ASK = re.compile(r'Tool execution for "[^\n]*?" requires user confirmation, which is not supported')
_NOT_FOUND = re.compile(r'Tool "[^\n]*?" not found')
_BY_HOOK = ("Tool execution blocked", "Agent execution stopped by hook")
# The lines that close a command's result. Its own output comes before them, and may hold the same words.
_CLOSING = re.compile(
    r"(?:\nExit Code: (?P<code>-?\d{1,10}|\(none\)))?(?:\nSignal: (?P<signal>.+))?"
    r"(?:\nBackground PIDs: .+)?(?:\nProcess Group PGID: .+)?"
    r"(?:\n</untrusted_context>)?\s*\Z"
)


def answer_of(call: Json) -> Json:
    """Some releases keep the answers to a whole batch of calls with each of them."""
    responses = responses_in(call.get("result"))
    own = [each for each in responses if each.get("id") == call.get("id")] or responses
    return obj(own[0].get("response")) if own else {}


def output_of(call: Json) -> str:
    answer = answer_of(call)
    text = text_of(answer.get("error") or answer.get("output", answer or None))
    if not answer:
        text = words_in(call.get("result")) or string(call.get("resultDisplay"))
    return wrapped[1] if (wrapped := _WRAPPED.fullmatch(text)) else text


def status_of(response: Json) -> str:
    """For an answer that has no status beside it."""
    error = string(obj(response.get("response")).get("error"))
    return "cancelled" if error.startswith("[Operation Cancelled]") else "error" if error else "success"


def is_refused(call: Json) -> bool:
    return call.get("status") == "cancelled" and _REFUSED.match(output_of(call)) is not None


def judge(call: Json, text: str, follows_refusal: bool) -> Verdict:
    """`follows_refusal` says that the person refused an earlier call of the same batch."""
    if call.get("status") == "cancelled":
        if refusal := _REFUSED.match(text):
            return Verdict("denied", "human", refusal[1])
        if follows_refusal and text.endswith("User cancelled operation"):
            return Verdict("denied", "human", "queued behind a call that the user refused")
        return Verdict("interrupted")
    failed = call.get("status") == "error" or bool(answer_of(call).get("error"))
    if failed and (denial := _denial(call, text)):
        return denial
    verdict = _of_command(text) if call.get("name") == SHELL else Verdict("ok")
    return Verdict("error", exit_code=verdict.exit_code) if failed and verdict.outcome == "ok" else verdict


def _denial(call: Json, text: str) -> Verdict | None:
    if policy := _BY_POLICY.match(text):
        if policy[1].lstrip().startswith("You are in Plan Mode"):
            return Verdict("denied", "mode", "denied by policy: Plan Mode")
        if policy[1].strip():
            return Verdict("denied", "rule", "denied by policy, with a rule's message")
        # A rule with no message and a run that cannot ask leave the same words.
        return Verdict("denied", basis="denied by policy")
    if _CANNOT_ASK.match(text):
        return Verdict("denied", "cannot_ask", "requires user confirmation")
    if words := next(filter(text.startswith, _BY_HOOK), None):
        return Verdict("denied", "hook", words)
    if _NOT_FOUND.match(text) and call.get("name") in _WITHHELD:
        return Verdict("denied", basis="the client withheld the tool")
    return None


def _of_command(text: str) -> Verdict:
    if text.startswith(("Command was cancelled by user", "Command was automatically cancelled")):
        return Verdict("interrupted")
    if text.startswith(("Command moved to background", "Command is running in background")):
        return Verdict("ok", running=True)
    if text.endswith("</hook_context>"):
        text = text.rpartition("<hook_context>")[0]
    closing = _CLOSING.search(text[-1000:])
    assert closing, "every part is optional"
    if closing["code"] not in (None, "(none)"):
        code = int(closing["code"])
        return Verdict("error" if code else "ok", exit_code=code)
    if closing["signal"] not in (None, "(none)", "0"):
        return Verdict("error")
    # A code of zero is left out.
    return Verdict("ok", exit_code=0 if "Process Group PGID" in closing[0] else None)
