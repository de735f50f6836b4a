"""The step for a call's result, with what a search or a request shows there of where it came from."""

import re

from jcr_ledger.clients.actions import Tool
from jcr_ledger.clients.inputs import is_named_search
from jcr_ledger.clients.reader import ParsedStep, Verdict
from jcr_ledger.effects.found import Request
from jcr_ledger.record.texts import Detail

MAX_ORIGINS = 20

_LISTED_URL = re.compile(r'"(?:url|link|href)":\s*"(https?://[^"\s]+)')
_URL = re.compile(r"https?://[^\s\"'<>()\\\]]+")
_STATUS_LINE = re.compile(r"^HTTP/[\d.]+ (\d{3})\b", re.MULTILINE)
_STATUS_FIELD = re.compile(r'"(?:status|status_?[cC]ode)":\s*([1-5]\d\d)\b|failed with status code (\d{3})')


def result_step(
    verdict: Verdict,
    text: str,
    key: str,
    call_event: str | None,
    tool: str | None,
    call_id: str | None,
    weight: int,
    *,
    own: Tool | None = None,
) -> ParsedStep:
    """`own` is the tool, if it is one of the client's own."""
    step = ParsedStep("tool_result", "tool", text, key, parent=call_event, tool=tool, call_id=call_id, weight=weight)
    step.outcome, step.exit_code = verdict.outcome, verdict.exit_code
    step.decided_by, step.basis = verdict.decided_by, verdict.basis
    step.details = _response_details(tool, own, text, verdict.http_status) if tool else []
    return step


def _response_details(tool: str, own: Tool | None, text: str, status: int | None) -> list[Detail]:
    """`status` is the HTTP status, where the client recorded it apart from the text."""
    output = own.output if own else "other"
    if output == "terminal":
        line = _STATUS_LINE.search(text, 0, 400) if "HTTP/" in text[:400] else None
        return [Detail("status", line[1], None)] if line else []
    if is_named_search(tool) and not (own and own.action_of({}).is_inert):
        # A client may not record what a search found, and that is not the same as finding nothing.
        urls = dict.fromkeys(_LISTED_URL.findall(text) or _URL.findall(text))
        origins = list(dict.fromkeys(Request("fetch", "", url).origin or "" for url in urls))
        return [Detail("results", str(len(urls)), " ".join(origins[:MAX_ORIGINS]))] if urls else []
    if status is None and output != "verbatim" and (field := _STATUS_FIELD.search(text, 0, 200)):
        status = int(field[1] or field[2])
    return [Detail("status", str(status), None)] if status else []
