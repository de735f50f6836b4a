"""What the results of opencode's file tools show of a file."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.actions import Edit
from jcr_ledger.clients.contents import Contents, Excerpt, FinishedCall, Shown
from jcr_ledger.clients.opencode.tools import EDIT_TOOLS
from jcr_ledger.clients.records import Json, obj, objects, string

_BODY = re.compile(r"^<(file|content)>\n?", re.MULTILINE)
_NUMBERED = re.compile(r"(\d{1,9})[:|] (.*)")
_END = re.compile(r"\n?\(End of file - total (\d{1,9}) lines\)")
# A read cuts a line at this length.
_LINE_LIMIT = 2000
_HUNK = re.compile(r"^@@ -(\d{1,9})\S* \+(\d{1,9})\S* @@.*\n((?:[-+ \\].*\n?)*)", re.MULTILINE)


class OpencodeContents(Contents):
    def shown(self, call: FinishedCall) -> Iterator[Shown]:
        if call.tool == "read" and call.action.reads:
            if excerpt := _read(call.output):
                yield Shown(call.action.reads[0], (excerpt,))
        elif call.tool in EDIT_TOOLS:
            metadata, edits = _metadata(call), call.action.edits
            # A patch lists its files in its own order.
            accounts = objects(metadata.get("files")) or [{**metadata, **obj(metadata.get("filediff"))}]
            yield from map(_edited, edits, accounts if len(accounts) == len(edits) else [{}] * len(edits))
        else:
            yield from super().shown(call)

    def printed(self, call: FinishedCall) -> Excerpt | None:
        """Standard error is mixed in, which a command that only prints a file and succeeds does not use."""
        metadata = _metadata(call)
        is_whole = metadata.get("exit") == 0 and metadata.get("truncated") is False and call.output != "(no output)"
        return Excerpt(call.output, is_whole=True) if call.tool == "bash" and is_whole else None


def _metadata(call: FinishedCall) -> Json:
    return next((obj(obj(obj(record.get("part")).get("state")).get("metadata")) for record in call.records), {})


def _read(output: str) -> Excerpt | None:
    if not (body := _BODY.search(output)):
        return None
    rest = output[body.end() :].split("\n")
    found: list[re.Match[str]] = []
    while len(found) < len(rest) and (numbered := _NUMBERED.fullmatch(rest[len(found)])):
        found.append(numbered)
    if not found:
        return None
    lines, first = [each[2].removesuffix("\r") for each in found], max(int(found[0][1]), 1)
    if long := [number for number, line in enumerate(lines) if len(line) > _LINE_LIMIT]:
        return Excerpt("\n".join(lines[: long[0]]), first, hides_cr=True) if long[0] else None
    is_whole = first == 1 and _END.match("\n".join(rest[len(found) : len(found) + 2])) is not None
    # The oldest form gives what follows the last LF as a line of its own, and the newest never does.
    if is_whole and body[0] == "<content>\n" and lines[-1] == "":
        return Excerpt("\n".join(lines) + "\n", first, is_whole, hides_cr=True)
    return Excerpt("\n".join(lines), first, is_whole, hides_cr=True, hides_final_newline=body[1] == "content")


def _edited(edit: Edit, account: Json) -> Shown:
    """In earlier releases a result holds the whole file, before and after. In later ones it holds a diff."""
    before, after = account.get("before"), account.get("after")
    is_new = account.get("exists") is False
    if isinstance(before, str) and isinstance(after, str):
        # An empty text also stands for a file that was not read, or is gone.
        wholes = [(Excerpt(text, is_whole=True),) if text else () for text in (before, after)]
        return Shown(edit.path, wholes[0], edit, wholes[1], is_new)
    diff = string(account.get("patch") or account.get("diff"))
    shown = Shown(edit.path, _side(diff, leaving_out="+"), edit, _side(diff, leaving_out="-"), is_new)
    # Only the diff of an edit is made after the formatter has run.
    return shown._replace(may_keep_form=not is_new, may_format=not edit.replacements or not diff)


def _side(diff: str, leaving_out: str) -> tuple[Excerpt, ...]:
    """The diff is for display, and lacks the indentation that all of its lines share."""
    excerpts = []
    for old_start, new_start, hunk in _HUNK.findall(diff):
        if lines := [line[1:] for line in hunk.removesuffix("\n").split("\n") if line[:1] not in (leaving_out, "\\")]:
            first = int(old_start if leaving_out == "+" else new_start)
            excerpt = Excerpt("\n".join(lines), max(first, 1), hides_cr=True, changes_spaces=True, is_dedented=True)
            excerpts.append(excerpt)
    return tuple(excerpts)
