"""From a call to its steps for one file. A client says what its own tools show, and commands are read here."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.contents import Excerpt, Shown
from jcr_ledger.effects.found import Scope
from jcr_ledger.effects.printing import Printed, printed_file
from jcr_ledger.recover.calls import KeptCall, RecordedCall
from jcr_ledger.recover.command_steps import command_steps
from jcr_ledger.recover.steps import FileStep, edit_steps, unknown_change

_SHELL_COMPLAINT = re.compile(
    r"(?im)^(?:\S*sh|\(eval\)|cat|tee|cd|mkdir):.*"
    r"(?:no such file|permission denied|read-only|not permitted|a directory|no space|syntax error"
    r"|parse error|unexpected|cannot|can't)"
)


def steps_of(call: RecordedCall, kept: KeptCall | None, path: str) -> list[FileStep]:
    if kept is None:
        return [unknown_change(call, path, "the call's text was erased or not kept")]
    action = kept.finished.action
    if action.kind != "shell" and not action.script and call.outcome == "error":
        return []
    steps = list(_steps(call, kept, path))
    if call.outcome == "ok" and not action.script:
        return steps
    why = {"ok": "it ran in a script that left no record of it", "error": "it failed, perhaps after changing the file"}
    doubt = why.get(call.outcome, "it did not finish, and may have changed the file")
    if all(step.how == "unknown" for step in steps):
        return steps
    if call.outcome == "error" and _failed_later(kept, steps):
        doubt = "the command failed, but probably after it had written this"
        return [step._replace(shown=step.shown._replace(doubt=step.shown.doubt or doubt)) for step in steps]
    # Whether or not a deletion happened, the content before it stands.
    if call.outcome == "ok" or all(step.how in ("delete", "discard") for step in steps):
        return [step._replace(shown=step.shown._replace(doubt=doubt)) for step in steps]
    return [unknown_change(call, path, doubt)] if any(step.how != "read" for step in steps) else []


def _failed_later(kept: KeptCall, steps: list[FileStep]) -> bool:
    """As when one command writes a test and runs it: the shell has no complaint, and another program came last."""
    runs = effects_of(kept.finished.action, kept.cwd).runs
    return (
        all(step.how in ("write", "append") for step in steps)
        and bool(runs)
        and runs[-1].program not in ("cat", "tee", "echo", "printf")
        and not _SHELL_COMPLAINT.search(kept.finished.output)
    )


def _steps(call: RecordedCall, kept: KeptCall, path: str) -> Iterator[FileStep]:
    action = kept.finished.action
    scope = Scope.at(kept.cwd).inside(action.folder)
    if action.script:
        for inner in action.script.calls():
            yield from _asked_for(call, kept.client.classify(*inner), kept.cwd, path)
    elif (accounts := list(kept.client.contents.shown(kept.finished))) or action.kind != "shell":
        for shown in accounts:
            yield from edit_steps(call, shown, scope, path)
    elif (printed := printed_file(action.command or "", scope)) and printed.path == path:
        if output := kept.client.contents.printed(kept.finished):
            yield FileStep(call, "read", Shown(path, (_lines_printed(printed, output),)))
    else:
        yield from command_steps(call, action, kept.cwd, path)


def _asked_for(call: RecordedCall, action: Action, cwd: str | None, path: str) -> Iterator[FileStep]:
    if action.kind == "shell":
        yield from command_steps(call, action, cwd, path)
    for edit in action.edits:
        yield from edit_steps(call, Shown(edit.path, edit=edit), Scope.at(cwd).inside(action.folder), path)


def _lines_printed(printed: Printed, output: Excerpt) -> Excerpt:
    """Fewer lines than were asked for show where the file ends, unless the client trims blank ones."""
    if printed.length is None:
        return output
    lines = output.text.count("\n")
    if lines < printed.length and output.text and not output.hides_final_newline:
        total = printed.first_line + lines
        return output._replace(first_line=printed.first_line, is_whole=printed.first_line == 1, total_lines=total)
    return output._replace(text=output.text.removesuffix("\n"), first_line=printed.first_line, is_whole=False)
