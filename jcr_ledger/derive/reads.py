"""The files that a call showed to the agent, so that `recover` can find those calls by a path."""

from collections.abc import Iterator

from jcr_ledger.clients.call_effects import MAX_STORED_VALUE
from jcr_ledger.derive.calls import Call
from jcr_ledger.derive.record import Record
from jcr_ledger.effects.found import Scope, is_known
from jcr_ledger.effects.printing import printed_file
from jcr_ledger.store.blocks import Row


def read_rows(record: Record, call: Call) -> Iterator[Row]:
    """Rows of `summary_reads`."""
    if call.ending.outcome != "ok" or call.input.kind not in ("read", "shell"):
        return
    action = call.input.action
    scope = Scope.at(call.input.text.cwd).inside(action.folder)
    printed = printed_file(action.command, scope) if action.command else None
    for n, path in enumerate([printed.path] if printed else map(scope.path, action.reads)):
        if is_known(path) and len(path) <= MAX_STORED_VALUE and "\0" not in path:
            yield call.step.seq, n, record.hide(path)
