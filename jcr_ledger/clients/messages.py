"""Which lines of a transcript are its conversation."""

from enum import Enum, auto

from jcr_ledger.clients.codex.reader import INJECTED
from jcr_ledger.clients.records import obj, parse_line, text_of


class LineRole(Enum):
    MESSAGE = auto()
    # Codex's second record of the prompt just before.
    ECHO = auto()
    OTHER = auto()


def role_of(format_name: str, line: bytes) -> LineRole:
    record = next(iter(parse_line(line).records), {})
    if format_name != "codex":
        is_message = record.get("type", record.get("role")) in ("user", "assistant") and not record.get("isMeta")
        return LineRole.MESSAGE if is_message else LineRole.OTHER
    item = obj(record.get("payload")) or record
    if (obj(item.get("item")) or item).get("type") in ("user_message", "UserMessage"):
        return LineRole.ECHO
    role = item.get("role") if item.get("type") == "message" else None
    is_prompt = role == "user" and not INJECTED.match(text_of(item.get("content")))
    return LineRole.MESSAGE if is_prompt or role == "assistant" else LineRole.OTHER
