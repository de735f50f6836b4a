"""What Codex tells its hooks."""

from jcr_ledger.clients.codex.hook_settings import HOOKS
from jcr_ledger.clients.hook_payloads import NOT_PERMITTED, RAN, READ_ONLY
from jcr_ledger.clients.hooks import MCP_NAME, HooksReader
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, as_arguments, identifier


class CodexHooksReader(HooksReader):
    format = HOOKS.format
    client = "codex"

    def _as_in_transcript(self) -> tuple[str, str | None, Json]:
        tool = identifier(self._payload.get("tool_name")) or "unnamed"
        arguments = as_arguments(self._payload.get("tool_input"))
        if named := MCP_NAME.fullmatch(tool):
            return named[2], named[1], arguments
        if tool in ("Bash", "apply_patch"):
            tool, field = ("exec_command", "cmd") if tool == "Bash" else (tool, "input")
            arguments = {field if name == "command" else name: value for name, value in arguments.items()}
        return tool, None, arguments

    def _mode(self) -> None:
        """Codex reports `bypassPermissions` even in a read-only sandbox. Its transcript knows better."""

    def _judge(self, failed: bool, text: str) -> Verdict:
        if self._payload.get("tool_name") != "Bash":
            return Verdict("error" if failed else "ok", basis=RAN)
        # The payload has no exit code, so it shows only that the command started.
        if "Read-only file system" in text:
            return Verdict("no_result", basis=READ_ONLY)
        was_refused = "Operation not permitted" in text or "Permission denied" in text
        return Verdict("no_result", basis=NOT_PERMITTED if was_refused else RAN)
