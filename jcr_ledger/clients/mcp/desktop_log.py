"""Claude Desktop's text logs, in which only `Message from client:` and `Message from server:` hold traffic."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.mcp.reader import McpReader
from jcr_ledger.clients.reader import Identity, Verdict, digest_of, remember
from jcr_ledger.clients.records import Json, Parsed, parse_line

_LEVEL = rb"\[(?:info|warn|error|debug)\]"
_LOG_LINE = re.compile(
    rb"(?:\xef\xbb\xbf)?(\d{4}-\d\d-\d\dT[\d:.]+Z) (?:%s \[([^\]\n]+)\]|\[([^\]\n]+)\] %s) "
    rb"(?:Message from (client|server): )?" % (_LEVEL, _LEVEL)
)
_SUMMED_UP = "logged as"
_FROM_LOG = "Claude Desktop log line"
_METADATA = re.compile(rb" \{ metadata: [^\n]{0,200}\s*\Z")
# Newer versions log only this much: `method="tools/call" id=4 params`, then `id=4 result(1 blocks)`.
_SUMMARY = re.compile(
    r'(?=method="|id=)(?:method="(?P<method>[^"]+)" ?)?(?:id=(?P<id>\S+) ?)?(?P<reply>(?:result|error)(?:\(.*?\))?)?'
)


def _from_summary(text: bytes) -> Json | None:
    summary = _SUMMARY.match(text[:1000].decode(errors="replace"))
    if not summary:
        return None
    message = {"jsonrpc": "2.0", **{field: summary[field] for field in ("method", "id") if summary[field]}}
    if reply := summary["reply"]:
        message |= {"error": {"message": reply}} if reply.startswith("error") else {"result": {_SUMMED_UP: reply}}
    return message


class DesktopLogReader(McpReader):
    format = "mcp-log"

    @classmethod
    def parse(cls, line: bytes) -> Parsed:
        if not (head := _LOG_LINE.match(line)):
            return Parsed([])
        record = {"time": head[1].decode(), "server": (head[2] or head[3]).decode(errors="replace"), "log": _FROM_LOG}
        if not head[4]:
            return Parsed([record])
        text = line[head.end() :]
        summary = _from_summary(text)
        messages, damage = Parsed([summary]) if summary else parse_line(_METADATA.sub(b"", text))
        return Parsed([{**record, "direction": head[4].decode(), "message": messages}] if messages else [], damage)

    @classmethod
    def is_unfinished(cls, last_line: bytes) -> bool:
        """Text does not show where it ends, so only a line of whole JSON can do without its LF."""
        parsed = cls.parse(last_line)
        is_traffic = any("message" in record for record in parsed.records)
        return parsed.damage is not None or not is_traffic or not last_line.rstrip().endswith((b"}", b"]"))

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return record.get("log") == _FROM_LOG

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        return Identity(f"mcp-{digest_of(next(records))}", guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        return super().read(record) if "message" in record else ("log", True)

    def _call_key(self, content: str) -> str:
        # `mcp.log` repeats each server's own log, a millisecond apart at most.
        key = f"call {self._server} {(self._time or '')[:19]} {self.sink.mark(content)}"
        remember(self.state.repeats, key, self.state.repeats.get(key, 0) + 1, 16)
        return f"{key} {self.state.repeats[key]}"

    def _judge(self, result: Json) -> Verdict:
        if _SUMMED_UP in result:
            return Verdict("ok", basis="the log shows a reply, but not whether the tool failed")
        return super()._judge(result)
