"""What the results of Claude Code's file tools show of a file. All of them show CRLF as LF."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.actions import Edit, Replacement
from jcr_ledger.clients.claude_code.reader import REWOUND
from jcr_ledger.clients.contents import Contents, Excerpt, FinishedCall, Noticed, Shown
from jcr_ledger.clients.inputs import first_text
from jcr_ledger.clients.records import Json, integer, obj, objects, string, timestamp

_NUMBERED = re.compile(r" *(\d{1,9})[\t→](.*)")
# A read cuts a line at this length, and stops after this many lines.
_READ_LIMIT = 2000
_HOOK_CHANGED = re.compile(r"PostToolUse hook modified (.+?) after your edit")
_CUT_OUTPUT = re.compile(r"<persisted-output>|\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\.")


class ClaudeContents(Contents):
    notice_marks = (
        b'"edited_text_file"', b'"bashEditDiff"', b"PostToolUse hook modified ", b'"stop_hook_summary"',
        b'"PostToolUse:Edit"', b'"PostToolUse:MultiEdit"', b'"PostToolUse:Write"',
    )  # fmt: skip
    rewind_notice = REWOUND

    def noticed(self, record: Json) -> Iterator[Noticed]:
        note, time = obj(record.get("attachment") or record.get("data")), timestamp(record.get("timestamp")) or ""
        if note.get("type") == "edited_text_file":
            yield Noticed(time, string(note.get("filename")))
        for text in _texts(note.get("content")):
            if changed := _HOOK_CHANGED.search(text):
                yield Noticed(time, changed[1], "the client noticed that a hook had changed it")
        if note.get("hookEvent") == "PostToolUse" and (
            call := string(note.get("toolUseID") or record.get("toolUseID"))
        ):
            yield Noticed(time, call_id=call, hook=string(note.get("command")))
        yield from (Noticed(time, hook=string(each.get("command"))) for each in objects(record.get("hookInfos")))
        for path in _texts(obj(obj(record.get("toolUseResult")).get("bashEditDiff")).get("changedFiles")):
            for block in objects(obj(record.get("message")).get("content")):
                call = string(block.get("tool_use_id"))
                yield Noticed(time, path, f"the client noticed that call {call} had changed it", call)

    def shown(self, call: FinishedCall) -> Iterator[Shown]:
        result = _result(call)
        if call.tool == "Read" and call.action.reads:
            if excerpt := (_read(result) if result else _numbered(call)):
                yield Shown(call.action.reads[0], tuple(_without_cut_lines(excerpt)))
        elif call.tool == "NotebookEdit":
            yield from (_notebook(edit, result) for edit in call.action.edits)
        elif call.tool in ("Write", "Edit", "MultiEdit"):
            yield from (_edited(edit, result, call.output) for edit in call.action.edits)
        else:
            yield from super().shown(call)

    def printed(self, call: FinishedCall) -> Excerpt | None:
        result = _result(call)
        text = result.get("stdout")
        is_elsewhere = any(map(result.get, ("stderr", "persistedOutputPath", "backgroundTaskId", "isImage")))
        if call.tool != "Bash" or not isinstance(text, str) or is_elsewhere or _CUT_OUTPUT.search(text):
            return None
        # Blank lines are trimmed from both ends.
        return Excerpt(text, is_whole=True, hides_final_newline=True)


def _texts(value: object) -> list[str]:
    return list(map(string, value if isinstance(value, list) else [value] if value else []))


def _without_cut_lines(excerpt: Excerpt) -> Iterator[Excerpt]:
    """The runs of lines between those that a read may have cut short."""
    lines, start = excerpt.text.split("\n"), 0
    for end in [*(at for at, line in enumerate(lines) if len(line) == _READ_LIMIT), len(lines)]:
        if start < end:
            yield excerpt._replace(text="\n".join(lines[start:end]), first_line=excerpt.first_line + start)
        start = end + 1


def _result(call: FinishedCall) -> Json:
    """As a transcript, a stream and a hook name it. A subagent's transcript may have none."""
    fields = ("toolUseResult", "tool_use_result", "tool_response")
    return next((found for record in call.records for field in fields if (found := obj(record.get(field)))), {})


def _read(result: Json) -> Excerpt | None:
    file = obj(result.get("file"))
    if result.get("type") != "text" or not isinstance(text := file.get("content"), str):
        return None
    first, total = max(integer(file.get("startLine")) or 1, 1), integer(file.get("totalLines"))
    lines = text.split("\n")
    if file.get("truncatedByTokenCap"):
        # It may stop within a line.
        text = "\n".join(lines[:-1])
        return Excerpt(text, first, total_lines=total, hides_cr=True) if lines[1:] else None
    is_cut = any(len(line) == _READ_LIMIT for line in lines)
    is_whole = first == 1 and total is not None and len(lines) >= total and not is_cut
    return Excerpt(text, first, is_whole, total, hides_cr=True)


def _numbered(call: FinishedCall) -> Excerpt | None:
    """From the text that the model saw, which does not say how long the file is."""
    body, _, rest = call.output.partition("\n\n")
    found = [match for line in body.removesuffix("\n").split("\n") if (match := _NUMBERED.fullmatch(line))]
    if not found:
        return None
    lines, first = [match[2] for match in found], max(int(found[0][1]), 1)
    limit = integer(call.arguments.get("limit")) or _READ_LIMIT
    is_cut = len(lines) >= limit or any(len(line) == _READ_LIMIT for line in lines) or "runcated" in rest
    is_whole = first == 1 and not is_cut and len(lines) == body.removesuffix("\n").count("\n") + 1
    return Excerpt("\n".join(lines), first, is_whole, hides_cr=True, hides_final_newline=lines[-1] != "")


def _edited(edit: Edit, result: Json, output: str) -> Shown:
    original = first_text(result, "originalFile", "originalFileContents")
    before = _hunks(result) if original is None else (Excerpt(original, is_whole=True, hides_cr=True),)
    is_new = result.get("type") == "create" or output.startswith("File created successfully")
    if edit.content is not None and isinstance(written := result.get("content"), str):
        edit = edit._replace(content=written)
    elif len(edit.replacements) == 1 and isinstance(result.get("newString"), str):
        # The text that was really found, which may have other quotation marks than the input's.
        old, new = string(result.get("oldString")), result["newString"]
        edit = edit._replace(replacements=(Replacement(old, new, edit.replacements[0].everywhere),))
    was_modified = result.get("userModified") or "The user modified your proposed changes" in output
    return Shown(
        edit.path,
        () if is_new else before,
        edit,
        _hunks(result, leaving_out="-"),
        is_new,
        was_changed=bool(result.get("staleRecovered")) or "contains other changes not in your context" in output,
        deletes_newline=True,
        doubt="the user changed the edit before accepting it" if was_modified else None,
        may_keep_form=not is_new,
    )


def _hunks(result: Json, leaving_out: str = "+") -> tuple[Excerpt, ...]:
    """One side of the diff that is shown to the user, in which tabs have become spaces."""
    excerpts = []
    for hunk in objects(result.get("structuredPatch")):
        first, listed = integer(hunk.get("oldStart" if leaving_out == "+" else "newStart")), hunk.get("lines")
        lines = map(string, listed if isinstance(listed, list) else [])
        if first and (kept := [line[1:] for line in lines if line[:1] not in (leaving_out, "\\")]):
            excerpts.append(Excerpt("\n".join(kept), first, hides_cr=True, changes_spaces=True))
    return tuple(excerpts)


def _notebook(edit: Edit, result: Json) -> Shown:
    """The input names a cell, so only the result can show the file."""

    def whole(field: str) -> tuple[Excerpt, ...]:
        return (Excerpt(text, is_whole=True, hides_cr=True),) if (text := string(result.get(field))) else ()

    return Shown(edit.path, whole("original_file"), Edit("modify", edit.path), whole("updated_file"))
