"""Which calls may have made a commit. Tracing a commit reads those alone, and decides for itself."""

import re

from jcr_ledger.clients.registry import kind_of
from jcr_ledger.derive.calls import Call

_MAY_COMMIT = re.compile(r"git(?:\.exe)?\b[^|;&]{0,300}?(?<![\w/.-])(?:commit|merge|revert)(?![\w/.-])")


def may_commit(call: Call) -> bool:
    kind = kind_of(call.step.client, call.step.tool_name, call.step.mcp_server)
    if kind in ("shell", "script"):
        return _MAY_COMMIT.search(call.input.text.text or "") is not None
    return kind == "other" and "commit" in (call.given.tool_name or "")
