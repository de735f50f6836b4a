"""What a call that succeeded shows of files' contents, in words that belong to no client. `recover` builds on it.

Say only what the record shows. `recover` calls a file exact on the strength of these values.
"""

from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.clients.actions import Action, Edit
from jcr_ledger.clients.records import Json


class FinishedCall(NamedTuple):
    # None if the tool is not the client's own.
    tool: str | None
    arguments: Json
    action: Action
    # The whole result as the model saw it, and the records on the source's line that holds it. Empty if not kept.
    output: str
    records: list[Json]


class Excerpt(NamedTuple):
    """Consecutive lines of a file, without the line numbers or notes that a tool put around them."""

    text: str
    # Counted from 1.
    first_line: int = 1
    # It is all of the file, and no line was cut short.
    is_whole: bool = False
    # How many lines the file has, if the result says so. What follows the last LF counts, even if it is empty.
    total_lines: int | None = None
    # The tool shows CRLF as LF.
    hides_cr: bool = False
    # The tool shows a file alike with and without a final newline.
    hides_final_newline: bool = False
    # The tool changes tabs or spaces, so the lines can confirm a file's content but not supply it.
    changes_spaces: bool = False
    # It does so only by leaving out the indentation that the lines share.
    is_dedented: bool = False


class Shown(NamedTuple):
    """One file in one call. Its path is spelled as in the input."""

    path: str
    # What a read gave, or the original that an edit's result carries.
    before: tuple[Excerpt, ...] = ()
    # The change as it was really made. None for a read. The hunks of a `patch` may have line numbers or not.
    edit: Edit | None = None
    # The file after the edit, if the result shows it.
    after: tuple[Excerpt, ...] = ()
    # The result says that there was no such file before.
    is_new: bool = False
    # The result says that something else had changed the file since the agent last saw it.
    was_changed: bool = False
    # A replacement by nothing also takes the newline after the old text.
    deletes_newline: bool = False
    # Why the file may now differ from what the fields above give, such as "the user changed the edit".
    doubt: str | None = None
    # The tool may give what it writes the line endings and byte order mark of the file that was there.
    may_keep_form: bool = False
    # The client may run the project's formatter afterwards, and the result would not show it.
    may_format: bool = False


class Noticed(NamedTuple):
    """The client saw that a person or a program had changed a file, or it ran a hook that may have."""

    timestamp: str
    path: str | None = None
    why: str = "the client noticed that a person or a program had changed it"
    # The call that made the change, or whose edit the hook followed.
    call_id: str | None = None
    # The hook's command.
    hook: str | None = None


class Contents:
    """A client's subclass adds what its results show."""

    # Every line that `noticed` knows holds one of these.
    notice_marks: tuple[bytes, ...] = ()
    # The text of the notice for a rewind that keeps the steps, and may have put files back.
    rewind_notice = ""

    def noticed(self, record: Json) -> Iterator[Noticed]:
        return iter(())

    def shown(self, call: FinishedCall) -> Iterator[Shown]:
        """By default, the edits as they were asked for. `recover` reads a shell's command line itself."""
        return (Shown(edit.path, edit=edit) for edit in call.action.edits)

    def printed(self, call: FinishedCall) -> Excerpt | None:
        """All that a command printed, without the client's own words. None if it was cut, or cannot be told apart."""
        return None
