"""What a call did to files and networks, and its risks, by today's rules."""

from collections.abc import Callable
from functools import partial

from jcr_ledger.clients.call_effects import Effect, stored_risk
from jcr_ledger.clients.registry import kind_of
from jcr_ledger.derive.calls import PairedCall
from jcr_ledger.derive.later_facts import branch_of
from jcr_ledger.derive.record import Record
from jcr_ledger.effects.git import known_branches
from jcr_ledger.effects.risks.asked import KINDS_TO_ASK_FOR, was_asked_for
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import EFFECT_KINDS, Detail
from jcr_ledger.store.absent import absent_effects
from jcr_ledger.store.blocks import Row
from jcr_ledger.store.erasures import is_erased

ProjectOf = Callable[[StoredEvent], str | None]

_STEP_BEFORE = """
    session_id = ? AND reading = ? AND seq < ? AND +source_id = ? AND +agent_id IS ?
    AND +intent IN ('message', 'tool_call', 'prompt') ORDER BY seq DESC LIMIT 1
"""


def effect_rows(record: Record, call: PairedCall, project_of: ProjectOf) -> list[Row]:
    """Rows of `summary_effects`."""
    step = call.step
    if call.input.text.salt:
        effects = _effects(record, call, project_of)
        return [(step.seq, n, *_columns(record, call, each)) for n, each in enumerate(effects)]
    # Its input was erased, or never cloned. A clone still knows what kind of thing the call did.
    if (known := absent_effects(record.db, step.seq)) and not is_erased(record.db, step.session_id, step.seq):
        return [(step.seq, n, *each, None, None, None, None) for n, each in enumerate(known)]
    return []


def _columns(record: Record, call: PairedCall, effect: Effect) -> Row:
    label, _, rest = effect.label.partition(" ")
    method, _, origin = rest.partition(" ") if effect.kind == "web" else ("", "", "")
    severity = rest if effect.kind == "risk" else None
    if (
        severity == "high"
        and label in KINDS_TO_ASK_FOR
        and (prompt := call.prompt)
        and was_asked_for(label, effect.value, record.text(prompt).text or "", _said_before(record, prompt))
    ):
        severity = "routine"
    texts = [record.hide(each) if each else None for each in (method, origin, effect.value, effect.folder)]
    return effect.kind, label, severity, *texts


def _said_before(record: Record, prompt: StoredEvent) -> str | None:
    """The agent's closing words, unless it was stopped in the middle of its work."""
    last = record.select(_STEP_BEFORE, prompt.session_id, prompt.reading, prompt.seq, prompt.source_id, prompt.agent_id)
    return record.text(last[0]).text if last and last[0].intent == "message" else None


def changed_paths(call: PairedCall, effects: list[Row]) -> list[str | None]:
    """The files that a call is known to have changed, from its rows. A script's success says nothing of its calls."""
    step = call.step
    if call.ending.outcome != "ok" or kind_of(step.client, step.tool_name, step.mcp_server) == "script":
        return []
    return [path for _, _, kind, *_, path, _ in effects if kind == "file"]


def _effects(record: Record, call: PairedCall, project_of: ProjectOf) -> list[Effect]:
    effects, text = call.input.effects(partial(project_of, call.step), _branches(record, call)), call.input.text
    if effects is None:
        # The input was not kept, so what its import made of it stands.
        return [_as_recorded(detail, text.cwd) for detail in text.details if detail.kind in EFFECT_KINDS]
    return effects


def _branches(record: Record, call: PairedCall) -> dict[str | None, str]:
    """Where a push that names no branch went."""
    text, result = call.input.text, call.ending.result
    if "push" not in (text.text or ""):
        return {}
    noted = branch_of(record, call.step)
    return known_branches(text.cwd, noted, (result and record.text(result).text) or "")


def _as_recorded(detail: Detail, cwd: str | None) -> Effect:
    if detail.kind != "risk":
        return Effect(detail.kind, detail.label, detail.value or "")
    risk = stored_risk(detail.label, detail.value, cwd)
    return Effect("risk", f"{risk.kind} {risk.severity}", risk.evidence, risk.folder)
