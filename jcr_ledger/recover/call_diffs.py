"""What one call changed in files, as diffs."""

import sqlite3
from difflib import unified_diff

from jcr_ledger.clients.actions import Action, Edit
from jcr_ledger.recover.calls import Calls
from jcr_ledger.recover.command_steps import command_steps
from jcr_ledger.replay.diffs import Diff, diffs_of

_CHANGED = "SELECT DISTINCT value FROM summary_effects WHERE seq = ? AND +kind = 'file' AND value IS NOT NULL"


def call_diffs(db: sqlite3.Connection, event_id: str) -> list[Diff]:
    """A write is set against the original that its result carries, and a command shows its here-documents."""
    calls = Calls(db)
    call = calls.named(event_id, "")
    if (kept := calls.kept(call.seq)) is None:
        return []
    action, edits = kept.finished.action, []
    if action.kind == "shell":
        for (path,) in db.execute(_CHANGED, (call.seq,)).fetchall():
            steps = command_steps(call, action, kept.cwd, path)
            edits += [
                edit._replace(change="append to") if step.how == "append" else edit
                for step in steps
                if (edit := step.shown.edit)
            ]
    elif call.outcome == "ok":
        for shown in kept.client.contents.shown(kept.finished):
            original = next((each.text for each in shown.before if each.is_whole), None)
            if (edit := shown.edit) and original is not None and edit.content is not None and edit.change != "delete":
                edit = Edit(edit.change, edit.path, patch=_patch(original, edit.content))
            edits += [edit] if edit else []
    return diffs_of(Action("edit", edits=tuple(dict.fromkeys(edits))) if edits else action)


def _patch(old: str, new: str) -> str:
    return "\n".join(list(unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:])
