"""The result of an MCP tool, whichever client or log recorded it."""

from jcr_ledger.clients.records import Json, text_of


def result_text(result: Json) -> str:
    """A server may leave `content` empty, and answer in `structuredContent` alone."""
    return text_of(result.get("content")) or text_of(result.get("structuredContent"))
