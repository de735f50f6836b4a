"""What the results of Copilot CLI's tools show of a file.

`detailedContent` is a diff for the person, even of a read. It shows CRLF as LF, and a final newline as an empty line.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.clients.actions import Edit, Replacement
from jcr_ledger.clients.contents import Contents, Excerpt, FinishedCall, Shown
from jcr_ledger.clients.records import obj, string

_HUNK = re.compile(r"^@@ -(\d{1,9}),\d+ \+(\d{1,9}),\d+ @@\n((?:[ +-].*(?:\n|\Z))+)", re.MULTILINE)
_NUMBERED = re.compile(r"(\d{1,9})\.(?: (.*))?", re.DOTALL)
_CUT = ("[Output truncated", "Output too large to read at once", "<output too long")
_EXITED = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code 0>\Z")


class _Hunk(NamedTuple):
    before: Excerpt
    after: Excerpt


class CopilotContents(Contents):
    def shown(self, call: FinishedCall) -> Iterator[Shown]:
        if call.tool in ("view", "str_replace_editor") and call.action.reads:
            if excerpt := _viewed(call):
                yield Shown(call.action.reads[0], (excerpt,))
        elif call.tool in ("create", "edit", "str_replace_editor"):
            yield from (_edited(edit, call) for edit in call.action.edits)
        else:
            yield from super().shown(call)

    def printed(self, call: FinishedCall) -> Excerpt | None:
        text, ended = _EXITED.subn("", call.output)
        if call.tool != "bash" or not ended or any(note in text for note in _CUT):
            return None
        # The end is trimmed. Older releases ran commands in a terminal, which changes more.
        is_terminal = "<exited with" in call.output[len(text) :]
        return Excerpt(text, is_whole=True, hides_cr=True, hides_final_newline=True, changes_spaces=is_terminal)


def _diff(call: FinishedCall) -> str:
    results = (obj(obj(record.get("data")).get("result")) for record in call.records)
    return next((string(result.get("detailedContent")) for result in results), "")


def _hunks(diff: str) -> list[_Hunk]:
    def side(body: str, first_line: str, leaving_out: str) -> Excerpt:
        lines = [line[1:] for line in body.removesuffix("\n").split("\n") if line[0] != leaving_out]
        return Excerpt("\n".join(lines), max(int(first_line), 1), hides_cr=True)

    return [_Hunk(side(body, old, "+"), side(body, new, "-")) for old, new, body in _HUNK.findall(diff)]


def _viewed(call: FinishedCall) -> Excerpt | None:
    diff, text = _diff(call), call.output
    hunks, is_cut = _hunks(diff), any(note in text for note in _CUT)
    # A folder is listed as if it were a new file.
    if is_cut or "\n--- a/dev/null\n" in diff.partition("\n@@")[0]:
        return None
    is_whole = call.arguments.get("view_range") in (None, [1, -1])
    if len(hunks) == 1 and hunks[0].before.text == text.replace("\r\n", "\n"):
        return Excerpt(text, hunks[0].before.first_line, is_whole, hides_cr=not is_whole)
    # Older releases number the lines.
    lines = [_NUMBERED.fullmatch(line) for line in text.split("\n")]
    first = int(lines[0][1]) if lines[0] else 0
    if not all(line and int(line[1]) == number for number, line in enumerate(lines, first)):
        return None
    text = "\n".join(line[2] or "" for line in lines if line)
    return Excerpt(text, max(first, 1), is_whole and first == 1, hides_cr=True, hides_final_newline=text[-1:] != "\n")


def _edited(edit: Edit, call: FinishedCall) -> Shown:
    if edit.content is not None:
        return Shown(edit.path, edit=edit, is_new=call.output.startswith("Created file"))
    hunks = _hunks(_diff(call))
    before, after = tuple(each.before for each in hunks), tuple(each.after for each in hunks)
    asked = [(each.old or "").replace("\r\n", "\n") for each in edit.replacements]
    if hunks and not any(old and old in each.text for old in asked for each in before):
        # The client also takes a text that differs in its spacing, and then indents the new one to fit.
        edit = edit._replace(replacements=tuple(Replacement(old.text, new.text) for old, new in hunks))
    return Shown(edit.path, before, edit, after)
