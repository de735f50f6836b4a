"""A kept version of a source, as the redacted file that it was."""

from collections.abc import Iterator

from jcr_ledger.clients.lines import LineRole
from jcr_ledger.clients.registry import format_named
from jcr_ledger.errors import InputError
from jcr_ledger.privacy.policy import POLICIES
from jcr_ledger.versions.diff import first_record
from jcr_ledger.versions.sides import side_of_state
from jcr_ledger.versions.states import State


def lines_of(state: State) -> Iterator[bytes]:
    if lacking := {each.policy for each in state.snapshots() if not POLICIES[each.policy].keeps_lines}:
        raise InputError(f"{state.name} was imported under {min(lacking)}, which keeps no lines.")
    found = False
    for _, _, text in side_of_state(state).rows():
        if text is not None:
            found = True
            yield text
    if state.snapshot.lines and not found:
        raise InputError(f"The lines of {state.name} were erased.")


def branch(state: State, messages: int) -> Iterator[bytes]:
    """The lines up to the given number of conversational messages."""
    count, reader = 0, format_named(state.snapshot.format).reader
    for line in lines_of(state):
        role = reader.role_of(first_record(reader.format, line))
        if count == messages and role is not LineRole.ECHO:
            return
        count += role is LineRole.MESSAGE
        yield line if line.endswith(b"\n") else line + b"\n"
    if count < messages:
        raise InputError(f"--at {messages} is past the end: {state.name} has {count} conversational messages.")
