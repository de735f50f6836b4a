"""What a tool call asks for, in words that belong to no client. Effects, audit, replay and SQL look at this alone."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from jcr_ledger.effects.found import Request

# `inert` touches no file and no host of the agent's choosing, and nor does `spawn`, which starts a subagent.
Kind = Literal["shell", "edit", "read", "fetch", "spawn", "script", "inert", "other"]
# `native` is the shell of the system that the call ran on.
Dialect = Literal["native", "posix", "powershell"]


class Replacement(NamedTuple):
    """`old` is None where the input does not show what the new text replaces, and `new` where it does not show that."""

    old: str | None
    new: str | None
    everywhere: bool = False


class Edit(NamedTuple):
    """A change to one file, with as much of its text as the input shows. Paths are spelled as in the input."""

    # `create`, `write`, `modify` or `delete`; or `move` or `copy`, which work like `mv` and `cp`.
    change: str
    path: str
    # The whole file afterwards, or for `delete` before.
    content: str | None = None
    replacements: tuple[Replacement, ...] = ()
    # Hunks: lines that start with `+`, `-`, a space or `@@`.
    patch: str | None = None
    # Where a move or a copy lands. A patch can move a file as it modifies it.
    destination: str | None = None
    # Whether it reaches everything below the path, should that be a folder.
    recursive: bool = False


class InnerCall(NamedTuple):
    """A call that a script makes. The tool's name is unknown where the script picks it as it runs."""

    tool: str
    server: str | None
    arguments: dict[str, Any]


class Script(Protocol):
    """A program that the client runs, and that acts only by calling the client's tools."""

    language: str

    def calls(self) -> list[InnerCall]:
        """The calls that its source shows."""

    def unrecorded(self, recorded: Sequence[InnerCall]) -> list[InnerCall]:
        """Those of its calls that match none of the recorded ones."""

    def expected_records(self) -> int:
        """How many of its calls the client would record if they ran."""

    def may_matter(self, command_may_matter: Callable[[str], bool]) -> bool:
        """False if a glance shows that it runs only commands that do not matter."""

    def summary(self) -> str:
        """Its calls in a few words."""


class Question(NamedTuple):
    # What a result in JSON files the answer under.
    key: str
    text: str


class Action(NamedTuple):
    """A client's own tool gives its kind even for an empty input, which is what an erased call has."""

    kind: Kind
    # A shell's command line, or a script's source. None if the input does not show it.
    command: str | None = None
    dialect: Dialect = "native"
    # The working folder, if the input names one.
    folder: str | None = None
    edits: tuple[Edit, ...] = ()
    reads: tuple[str, ...] = ()
    # The kind `http` leaves it to the method and the URL to say what the request is.
    requests: tuple[Request, ...] = ()
    script: Script | None = None
    # For a tool that no client knows: its name in snake case, and then the texts and numbers that it was given.
    operation: tuple[str, ...] = ()
    # The status and wording of each item of a plan.
    checklist: tuple[tuple[str, str], ...] = ()
    # The plan that it asks the person to approve. Empty where the input does not hold the plan's text.
    plan: str | None = None
    # What it asks the person. Empty where the input does not hold the questions.
    questions: tuple[Question, ...] | None = None
    # The call in a few words, where the fields above do not give them.
    summary: str | None = None
    # The fields of the input that the command, the edits or the checklist stand for.
    used: tuple[str, ...] = ()
    # It starts nothing, and only asks a running process or script for more output.
    only_waits: bool = False
    # In place of the tool's `counts_as`, where that depends on the input.
    counts_as: tuple[str, ...] | None = None

    @property
    def is_inert(self) -> bool:
        return self.kind in ("inert", "spawn")


class Tool(NamedTuple):
    """One of a client's own tools."""

    action_of: Callable[[dict[str, Any]], Action]
    # The names under which a policy covers it, besides its own. docs/policies.md lists them.
    counts_as: tuple[str, ...] = ()
    # What its result holds: a `terminal`'s output, or `verbatim` text that says nothing of the call. See `results.py`.
    output: Literal["terminal", "verbatim", "other"] = "other"
    # It only runs scripts, which a policy judges by the calls in them.
    runs_scripts: bool = False
    # The field of its input that names an MCP server for it to reach.
    server_field: str | None = None


def always(kind: Kind) -> Callable[[dict[str, Any]], Action]:
    """For a tool whose input says nothing more."""
    action = Action(kind)
    return lambda arguments: action
