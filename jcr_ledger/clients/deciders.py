"""What a client's rule is told of a call, to infer who allowed it where no record says.

The answer is derived data: a better rule reaches all history, and changes no step.
"""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.records import Json
from jcr_ledger.effects.paths import parents, resolve
from jcr_ledger.record.event import StoredEvent

INFERRED = "inferred: "
# Nobody reads a request for approval and answers it in less.
TOO_SOON_SECONDS = 0.5


class Inference(NamedTuple):
    """The reason is in plain words. It cannot be erased, so it never quotes the transcript's text."""

    decided_by: str
    reason: str


# Signs that hold for several clients.
INVALID_INPUT = Inference("automatic", "the input was invalid, so nobody was asked")
NEVER_ASKS = Inference("automatic", "this tool never asks for approval")
READ_IN_PROJECT = Inference("automatic", "a read inside the project needs no approval")
TOO_SOON = Inference("automatic", "the result came within half a second, too soon for a person")


class CallFacts(Protocol):
    """The properties and methods read the ledger only when they are used, so try the cheap signs first."""

    # The call's step, with its tool, server, agent and time.
    step: StoredEvent
    outcome: str
    # The result that gives the outcome, and the step whose basis the inference would replace.
    result: StoredEvent | None
    basis: StoredEvent | None
    # The permission mode, and whether a hook was told it at this very call.
    mode: str | None
    is_mode_from_hook: bool
    # A hook saw the client ask for approval.
    was_asked: bool
    # The script that made the call, or the call that started its subagent.
    parent: StoredEvent | None
    prompt: StoredEvent | None

    @property
    def output(self) -> str:
        """The start of the result's text. Empty if it was erased or never kept."""

    @property
    def arguments(self) -> Json:
        """The input that ran. Empty if it was erased or never kept."""

    @property
    def action(self) -> Action: ...

    @property
    def cwd(self) -> str | None: ...

    @property
    def project(self) -> str | None:
        """The folder in which the call's source began."""

    @property
    def seconds(self) -> float | None:
        """From the call to its first result, by the transcript's times."""

    def kept_record(self, step: StoredEvent) -> Json:
        """The record behind one of the steps above, for what no step holds. Empty if it was erased or never kept."""

    def earlier_calls(self, step: StoredEvent, tools: tuple[str, ...]) -> list[StoredEvent]:
        """The calls of these tools in the step's source, between the person's prompt and the call or its parent."""


def reads_in_project(call: CallFacts, paths: Iterable[str]) -> bool:
    """An input that was erased or never kept shows nothing."""
    return bool(call.arguments) and all(is_inside(path, call.project, call.cwd) for path in paths)


def is_inside(path: str, folder: str | None, cwd: str | None) -> bool:
    """Whether a path is the folder or lies below it, as far as their spelling shows."""
    if not folder:
        return False
    path, folder = resolve(path, cwd or folder), resolve(folder, None)
    return path == folder or (path.startswith(folder) and folder in parents(path))
