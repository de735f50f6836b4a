"""A call's input, laid out for reading: a command, a diff, a checklist, or named values."""

import json
from dataclasses import dataclass, field

from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.records import as_arguments, objects, string
from jcr_ledger.clients.tool_names import SHELL_TOOLS
from jcr_ledger.replay.diffs import Diff, diffs_of

_IN_A_DIFF = ("file_path", "path", "old_string", "new_string", "edits", "content", "input", "patch", "changes")
_COMMAND = ("command", "cmd")
_ON_ONE_LINE = 80


@dataclass
class CallInput:
    command: str | None = None
    diffs: list[Diff] = field(default_factory=list)
    # The status and wording of each item of a plan.
    checklist: list[tuple[str, str]] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)

    def count(self, sign: str) -> int:
        return sum(diff.count(sign) for diff in self.diffs)


def call_input(tool: str | None, input_json: str | None) -> CallInput:
    arguments, shown = as_arguments(input_json), CallInput()
    used: tuple[str, ...] = ()
    if tool in SHELL_TOOLS and (command := command_of(arguments)):
        shown.command, shown.diffs, used = command, diffs_of(tool, arguments), _COMMAND
    elif tool == "exec" and (script := string(arguments.get("input"))):
        shown.command, used = script, ("input",)
    elif diffs := diffs_of(tool, arguments):
        shown.diffs, used = diffs, _IN_A_DIFF
    elif tool in ("TodoWrite", "update_plan") and (items := objects(arguments.get("todos") or arguments.get("plan"))):
        shown.checklist = [
            (string(each.get("status")), string(each.get("content") or each.get("step"))) for each in items
        ]
        used = ("todos", "plan")
    shown.fields = {name: _as_text(value) for name, value in arguments.items() if name not in used}
    return shown


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    line = json.dumps(value, ensure_ascii=False)
    return line if len(line) <= _ON_ONE_LINE else json.dumps(value, indent=2, ensure_ascii=False)
