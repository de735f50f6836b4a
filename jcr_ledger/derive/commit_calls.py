"""Which calls may have made a commit. Tracing a commit reads those alone, and decides for itself."""

import re

from jcr_ledger.clients.registry import kind_of
from jcr_ledger.derive.calls import PairedCall
from jcr_ledger.derive.record import Record
from jcr_ledger.store.blocks import Row

# `[main 1a2b3c4] Subject`, in which the line may end with an escape if the output is JSON.
ANNOUNCED = re.compile(r"\[[^\[\]\n]{1,300} ([0-9a-f]{7,64})\] ((?:(?!\\n)[^\n])*)")
_MAY_COMMIT = re.compile(r"git(?:\.exe)?\b[^|;&]{0,300}?(?<![\w/.-])(?:commit|merge|revert)(?![\w/.-])")


def commit_rows(record: Record, call: PairedCall) -> list[Row]:
    if not _may_commit(call):
        return []
    step, result = call.step, call.ending.result
    output = (result and record.text(result).text) or ""
    hashes: list[str | None] = [*sorted({short[:7] for short, _ in ANNOUNCED.findall(output)})]
    last_at = max(filter(None, (step.timestamp, result.timestamp if result else None)), default=None)
    return [(step.seq, n, step.session_id, step.timestamp, last_at, short) for n, short in enumerate(hashes or [None])]


def _may_commit(call: PairedCall) -> bool:
    kind = kind_of(call.step.client, call.step.tool_name, call.step.mcp_server)
    if kind in ("shell", "script"):
        return _MAY_COMMIT.search(call.input.text.text or "") is not None
    return kind == "other" and "commit" in (call.given.tool_name or "")
