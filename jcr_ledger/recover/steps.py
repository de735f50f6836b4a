"""What one call showed of one file, or did to it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jcr_ledger.clients.contents import Excerpt, Shown
from jcr_ledger.effects.found import Scope
from jcr_ledger.effects.paths import lies_in
from jcr_ledger.recover.calls import RecordedCall

# `discard` is git putting its own version in the file's place. `unknown` is any change whose text is not recorded.
How = Literal["read", "write", "append", "edit", "copy", "delete", "discard", "unknown"]


class FileStep(NamedTuple):
    call: RecordedCall
    how: How
    # For `write` and `append`, the text is the content of its edit.
    shown: Shown
    # The file that was copied or moved here, or the one that a patch moved as it changed it.
    origin: str | None = None
    # Its tool hides CRLF, and other signs point to that.
    is_crlf_likely: bool = False

    @property
    def hides_cr(self) -> bool:
        return any(each.hides_cr for each in (*self.shown.before, *self.shown.after))

    @property
    def shows_whole(self) -> bool:
        """Whether what came before it is of no account afterwards."""
        if self.how in ("write", "copy") or self.origin or self.shown.is_new:
            return self.call.outcome == "ok"
        return any(each.is_whole and not each.changes_spaces for each in (*self.shown.before, *self.shown.after))


def unknown_change(call: RecordedCall, path: str, why: str) -> FileStep:
    return FileStep(call, "unknown", Shown(path, doubt=why))


def edit_steps(call: RecordedCall, shown: Shown, scope: Scope, path: str) -> Iterator[FileStep]:
    """What a read or an edit means for `path`, which may be its file, its destination, or below either."""
    edit, source = shown.edit, scope.path(shown.path)
    if edit is None:
        if source == path:
            yield FileStep(call, "read", shown)
    elif edit.destination:
        if lies_in(path, destination := scope.path(edit.destination.strip())):
            yield FileStep(call, "edit" if edit.patch else "copy", shown, source + path[len(destination) :])
        elif lies_in(path, source) and edit.change != "copy":
            yield FileStep(call, "delete", Shown(path))
    elif edit.change == "delete":
        if source == path:
            held = () if edit.content is None else (Excerpt(edit.content, is_whole=True),)
            yield FileStep(call, "delete", shown._replace(before=held or shown.before))
        elif lies_in(path, source):
            yield FileStep(call, "delete", Shown(path))
    elif source == path:
        if edit.change == "create" and edit.content is None and edit.patch is not None:
            added = "".join(f"{line[1:]}\n" for line in edit.patch.split("\n") if line.startswith("+"))
            shown = shown._replace(edit=(edit := edit._replace(content=added)))
        yield FileStep(call, "edit" if edit.content is None else "write", shown)
