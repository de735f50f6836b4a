"""What a call did to files and networks, and its risks, by today's rules."""

from collections.abc import Iterator

from jcr_ledger.clients.call_effects import call_effects
from jcr_ledger.derive.calls import Call
from jcr_ledger.derive.record import Record
from jcr_ledger.record.texts import EFFECT_KINDS
from jcr_ledger.store.blocks import Row


def effect_rows(record: Record, call: Call) -> Iterator[Row]:
    """Rows of `summary_effects`."""
    given = call.given
    text = record.text(given)
    if (arguments := record.arguments(given, text)) is None:
        # The input was not kept, so what its import made of it stands.
        details = [detail for detail in text.details if detail.kind in EFFECT_KINDS]
    else:
        details = call_effects(given.client, given.tool_name or "", given.mcp_server, arguments, text.cwd)
    for n, detail in enumerate(details):
        label, method, origin = detail.label, "", ""
        if detail.kind == "web":
            label, _, rest = label.partition(" ")
            method, _, origin = rest.partition(" ")
        yield (
            call.step.seq,
            n,
            detail.kind,
            label,
            *(record.hide(each) if each else None for each in (method, origin, detail.value)),
        )
