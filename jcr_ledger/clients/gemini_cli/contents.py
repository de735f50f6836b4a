"""What the results of Gemini CLI's file tools show of a file."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.actions import Edit, Replacement
from jcr_ledger.clients.contents import Contents, Excerpt, FinishedCall, Shown
from jcr_ledger.clients.gemini_cli.outcomes import output_of
from jcr_ledger.clients.inputs import first_text
from jcr_ledger.clients.records import Json, obj, objects, string

_PARTIAL = re.compile(
    r"\s*IMPORTANT: The file content has been truncated\.\nStatus: Showing lines (\d{1,9})-\d+ of (\d{1,9}) .*?"
    r"--- FILE CONTENT \(truncated\) ---\n",
    re.DOTALL,
)
_CUT_LINE = "... [truncated]"
_ADDED = re.compile(r"\n\n(?:--- Newly Discovered Project Context ---\n|<hook_context>)")
_NOT_THE_TEXT = (
    "Binary content ", "Cannot display content of", "Output too large.", "<tool_output_masked>",
    "[File content truncated", "Tool execution succeeded.", '{"output":',
)  # fmt: skip


class GeminiContents(Contents):
    """It has no `printed`: a command's output is read from a terminal's screen, which wraps lines and expands tabs."""

    def shown(self, call: FinishedCall) -> Iterator[Shown]:
        if call.tool == "read_file" and call.action.reads:
            if excerpt := _read(call.output):
                yield Shown(call.action.reads[0], (excerpt,))
        elif call.tool in ("write_file", "replace"):
            display = _display(call)
            yield from (_edited(edit, display, call) for edit in call.action.edits)
        else:
            yield from super().shown(call)


def _read(output: str) -> Excerpt | None:
    if not output or output.startswith(_NOT_THE_TEXT):
        return None
    text = _ADDED.split(output, maxsplit=1)[0]
    if not (partial := _PARTIAL.match(text)):
        return Excerpt(text, is_whole=True, hides_cr=True)
    text = text[partial.end() :]
    if _CUT_LINE in text:
        text = text.partition(_CUT_LINE)[0].rpartition("\n")[0]
    return Excerpt(text, int(partial[1]), total_lines=int(partial[2]), hides_cr=True) if text else None


def _display(call: FinishedCall) -> Json:
    """What the person was shown of this call. One line holds every call of a reply, or a whole conversation."""
    messages = (
        message
        for record in call.records
        for message in (record, *objects((obj(record.get("$set")) or record).get("messages")))
    )
    saved = (each for message in messages for each in objects(message.get("toolCalls")))
    alike = [each for each in saved if each.get("args") == call.arguments and output_of(each) == call.output]
    return obj(alike[0].get("resultDisplay")) if len(alike) == 1 else {}


def _edited(edit: Edit, display: Json, call: FinishedCall) -> Shown:
    """The client corrects an input that does not fit, so only the texts in the result are sure."""
    before, after = first_text(display, "originalContent"), first_text(display, "newContent")
    is_new = display.get("isNewFile") is True or call.output.startswith(("Successfully created", "Created new file"))
    if after is None:
        is_sure = is_new and call.tool == "replace"
        return Shown(edit.path, edit=edit, is_new=is_new, doubt=None if is_sure else "the client may have corrected it")
    # A file keeps its line endings, and a new one gets the system's. `replace` shows either kind as LF.
    is_on_windows = re.match(r"[A-Za-z]:\\", string(display.get("filePath"))) is not None
    if call.tool == "write_file":
        uses_crlf = "\r\n" in before if before else is_on_windows
        written = re.sub(r"\r?\n", "\r\n", after) if uses_crlf else after
        original = () if is_new or before is None else (Excerpt(before, is_whole=True),)
        return Shown(edit.path, original, edit._replace(content=written), is_new=is_new)
    if not before:
        return Shown(edit.path, edit=Edit("write", edit.path, after), is_new=is_new)
    change = Edit("modify", edit.path, replacements=(Replacement(before, after),))
    return Shown(edit.path, (Excerpt(before, is_whole=True, hides_cr=True),), change)
