"""What Codex's results show of a file. It reads files with commands, and changes them with patches."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.codex.tools import SHELL_TOOLS, listed_edits
from jcr_ledger.clients.contents import Contents, Excerpt, FinishedCall, Shown
from jcr_ledger.clients.records import obj

_HEADER = re.compile(r"(?:[A-Z][^\n]*\n){1,6}?Output:\n")
_CUT = re.compile(r"Total output lines: \d|Warning: truncated output|…\d+ \w+ truncated…|\[\.\.\. omitted \d+ ")


class CodexContents(Contents):
    def shown(self, call: FinishedCall) -> Iterator[Shown]:
        """Codex's own account of a patch is the better one: it has line numbers, and what a deleted file held."""
        payloads = (obj(record.get("payload")) for record in call.records if call.tool in ("apply_patch", *SHELL_TOOLS))
        listed = [edit for each in payloads for edit in listed_edits((obj(each.get("item")) or each).get("changes"))]
        has_text = listed and all(edit.content is not None or edit.patch is not None for edit in listed)
        return (Shown(edit.path, edit=edit) for edit in (listed if has_text else call.action.edits))

    def printed(self, call: FinishedCall) -> Excerpt | None:
        if call.tool not in SHELL_TOOLS or not call.output or _CUT.search(call.output):
            return None
        header = _HEADER.match(call.output)
        if header and "Process running" in header[0]:
            return None
        text = call.output[header.end() :] if header and "Wall time" in header[0] else call.output
        # A terminal turns each LF into CRLF.
        return None if call.arguments.get("tty") else Excerpt(text, is_whole=True)
