"""What Claude Code tells its hooks."""

import re

from jcr_ledger.clients.claude_code.hook_settings import HOOKS
from jcr_ledger.clients.claude_code.outcomes import background_task
from jcr_ledger.clients.hook_payloads import RAN
from jcr_ledger.clients.hooks import MCP_NAME, HooksReader
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, as_arguments, identifier, obj, word

_EXIT_CODE = re.compile(r"Exit code (\d{1,9})\b")


class ClaudeHooksReader(HooksReader):
    format = HOOKS.format
    client = "claude-code"

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        return "compact_summary" in record

    def _as_in_transcript(self) -> tuple[str, str | None, Json]:
        tool = identifier(self._payload.get("tool_name")) or "unnamed"
        named = MCP_NAME.fullmatch(tool)
        server = identifier(obj(self._payload.get("mcp_server")).get("name")) or (named[1] if named else None)
        return tool, server, as_arguments(self._payload.get("tool_input"))

    def _mode(self) -> str | None:
        return word(self._payload.get("permission_mode"))

    def _judge(self, failed: bool, text: str) -> Verdict:
        response = obj(self._payload.get("tool_response"))
        if self._payload.get("is_interrupt") is True or response.get("interrupted") is True:
            return Verdict("interrupted", basis=RAN)
        if failed:
            code = _EXIT_CODE.match(text)
            return Verdict("error", basis=RAN, exit_code=int(code[1]) if code else None)
        return Verdict("ok", basis=RAN, running=background_task({"toolUseResult": response}) is not None)
