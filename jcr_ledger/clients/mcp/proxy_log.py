"""What `proxy` records: each MCP message with its time and direction, between the server's start and its exit."""

from collections.abc import Iterator

from jcr_ledger.clients.hook_payloads import CAPTURE
from jcr_ledger.clients.mcp.reader import McpReader
from jcr_ledger.clients.reader import Identity, ParsedStep
from jcr_ledger.clients.records import Json, identifier, integer, obj, string, timestamp


class ProxyReader(McpReader):
    """A connection without a call gives no step, since clients start their servers whether or not they use them."""

    format = "mcp-proxy"

    _cwd = ""

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return identifier(obj(record.get(CAPTURE)).get("session_id")) is not None

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        return Identity(str(next(filter(cls.recognises, records))[CAPTURE]["session_id"]), None, "copy")

    def read(self, record: Json) -> tuple[str, bool]:
        kind = record.get("type")
        self._time, self._cwd = timestamp(record.get("timestamp")), string(record.get("cwd"))
        if kind == "message":
            return super().read(record)
        if kind == "gap":
            size = integer(record.get("bytes")) or 0
            self._emit(ParsedStep("notice", "client", f"{size:,} bytes passed that could not be recorded."))
        elif kind == "exit" and self.state.calls:
            status = integer(record.get("status"))
            self._emit(ParsedStep("turn_end", "tool", f"The server ended with status {status}.", exit_code=status))
        return (str(kind), True) if kind in ("start", "text", "gap", "exit") else ("untyped", False)

    def _call_key(self, content: str) -> str:
        if not self.state.calls:
            self._emit(ParsedStep("title", "client", f"MCP server {self.state.server or '(unnamed)'}"))
            if self._cwd:
                self._emit(ParsedStep("folder", "client", self._cwd))
        self.state.calls += 1
        return f"call {self.identity.session} {self.state.calls}"
