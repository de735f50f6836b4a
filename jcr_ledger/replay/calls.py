"""A call's input, laid out for reading: a command, a diff, a checklist, or named values."""

import json
from dataclasses import dataclass, field

from jcr_ledger.clients.records import as_arguments
from jcr_ledger.clients.registry import client_named
from jcr_ledger.replay.diffs import Diff, diffs_of
from jcr_ledger.replay.timeline import TimelineStep

_ON_ONE_LINE = 80


@dataclass
class CallInput:
    command: str | None = None
    language: str = "sh"
    diffs: list[Diff] = field(default_factory=list)
    # The status and wording of each item of a plan.
    checklist: list[tuple[str, str]] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    def count(self, sign: str) -> int:
        return sum(diff.count(sign) for diff in self.diffs)


def call_input(call: TimelineStep, input_json: str | None) -> CallInput:
    arguments = as_arguments(input_json)
    action = client_named(call.client).classify(call.tool, call.mcp_server, arguments)
    shown = CallInput(action.command or None, diffs=diffs_of(action), checklist=list(action.checklist))
    if action.script:
        shown.language = action.script.language
    used = action.used if shown.command or shown.diffs or shown.checklist else ()
    shown.fields = {name: _as_text(value) for name, value in arguments.items() if name not in used}
    return shown


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= _ON_ONE_LINE else json.dumps(value, indent=2, ensure_ascii=False)
