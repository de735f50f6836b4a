"""What the result of a search or a request shows of where it came from."""

import re

from jcr_ledger.clients.call_effects import SHELL_TOOLS, is_search
from jcr_ledger.effects.found import Request
from jcr_ledger.record.texts import Detail

MAX_ORIGINS = 20

_LISTED_URL = re.compile(r'"(?:url|link|href)":\s*"(https?://[^"\s]+)')
_URL = re.compile(r"https?://[^\s\"'<>()\\\]]+")
_STATUS_LINE = re.compile(r"^HTTP/[\d.]+ (\d{3})\b", re.MULTILINE)
_STATUS_FIELD = re.compile(r'"(?:status|status_?[cC]ode)":\s*([1-5]\d\d)\b|failed with status code (\d{3})')


def response_details(tool: str | None, text: str, status: int | None = None) -> list[Detail]:
    """`status` is the HTTP status, where the client recorded it apart from the text."""
    if tool is None:
        return []
    if tool in SHELL_TOOLS:
        line = _STATUS_LINE.search(text, 0, 400) if "HTTP/" in text[:400] else None
        return [Detail("status", line[1], None)] if line else []
    if is_search(tool):
        # Codex does not record what a search found, and that is not the same as finding nothing.
        urls = dict.fromkeys(_LISTED_URL.findall(text) or _URL.findall(text))
        origins = list(dict.fromkeys(Request("fetch", "", url).origin or "" for url in urls))
        return [Detail("results", str(len(urls)), " ".join(origins[:MAX_ORIGINS]))] if urls else []
    if status is None and tool not in ("Read", "Grep", "exec") and (field := _STATUS_FIELD.search(text, 0, 200)):
        status = int(field[1] or field[2])
    return [Detail("status", str(status), None)] if status else []
