"""What the ledger needs to know of a client. docs/adding-a-client.md builds one, step by step.

An import with nothing new loads every `Client` and must be quick to start. So this module and each
`client.py` import next to nothing, and readers and tools load when they are first used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum, auto
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from datetime import timedelta
    from pathlib import Path

    from jcr_ledger.clients.actions import Action, Tool
    from jcr_ledger.clients.contents import Contents
    from jcr_ledger.clients.hook_payloads import Hooks
    from jcr_ledger.clients.pairing import Pairing
    from jcr_ledger.clients.reader import Identity, Reader
    from jcr_ledger.clients.restoring import Restorer


@cache
def load(name: str) -> Any:
    """The object that `package.module:name` names."""
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)


class Role(IntEnum):
    """What a format is for. Formats are tried on a file in this order, and the last two never."""

    # Lines of text with records inside, which the other readers would take for their own.
    TEXT_LOG = auto()
    # What `hook` or `proxy` wrote.
    CAPTURE = auto()
    TRANSCRIPT = auto()
    # Records so plain that they occur inside other formats.
    BARE = auto()
    # Known by where it lies, or yielded by `Client.sources`.
    PLACED = auto()
    # Read only once it has been verified.
    EVIDENCE = auto()


class Format(NamedTuple):
    name: str
    # Raise it with any change to the steps that a source gives. `import` then reads this format's kept sources again.
    version: int
    # As `package.module:Class`.
    reader_name: str
    role: Role = Role.TRANSCRIPT
    # The client's own record of a session, as against a stream or a log that repeats it.
    is_first_hand: bool = False
    # It belongs to a session, but is no part of the conversation.
    is_side_file: bool = False

    @property
    def reader(self) -> type[Reader[Any]]:
        reader: type[Reader[Any]] = load(self.reader_name)
        return reader


class ItemSource(NamedTuple):
    """One session in a database, or in a document that the client saves again each turn.

    Such a store is changed in place, so its bytes cannot be followed as a transcript's are. The ledger instead
    appends a line for each item that is new or has changed, and an ordinary turn is no rewrite.
    """

    format: str
    identity: Identity
    # Differs whenever an item does, and holds no free text. While it stays the same, `items` is not called.
    stamp: str
    # Every item as it is now, in order: its lasting id, and one line of JSON that ends with LF.
    items: Callable[[], Iterable[tuple[str, bytes]]]
    # The client has moved on to another store, so an item that this one lacks may just be newer.
    is_left_behind: bool = False
    # About how many bytes the items are, by which work is shared out and progress is shown.
    size: int = 0
    # Whether `items` can be sent to a worker process, as one that uses an open connection cannot.
    can_be_pickled: bool = False


class DeletedItem(NamedTuple):
    """Among a source's items, one that the client deleted but still has a copy of. Its steps are marked as gone."""

    id: str
    line: bytes


class Companion(NamedTuple):
    """A file or folder that is imported along with a transcript that the user names."""

    path: Path
    # If not, it is wanted only if its records say that it belongs to that transcript's session.
    is_certain: bool = True


class SideFile(NamedTuple):
    """What a file in a session's folder is, as far as its name shows."""

    # What to keep it as if it is no transcript. None if it has to be one.
    format: str | None
    may_be_transcript: bool = False
    agent: str | None = None
    is_document: bool = False


class OwnPaths(NamedTuple):
    """The client's files that an agent has no business with, as regular expressions.

    They are searched for in a lowercase path that starts with `/` and has no backslash.
    """

    # Every such path holds one of these words, which are much quicker to look for.
    hints: tuple[str, ...]
    # The folder that holds the rest: in a home it has the transcripts, and in a project only settings.
    folder: str
    transcripts: str
    settings: str
    # The names of files in `folder`.
    credentials: tuple[str, ...] = ()


class UncheckedMode(NamedTuple):
    """The permission mode in which nothing is asked or confined. A policy that denies one client's denies all."""

    recorded: str
    # Its word among `Client.modes`.
    name: str


class GitFacts(NamedTuple):
    """What a client noted of the repository that a session started in."""

    in_git: bool = False
    # The address of its remote.
    remote: str | None = None


class Client:
    """Each folder's `client.py` has one subclass, and its instance as `CLIENT`. The defaults say "has none"."""

    # As in the `client` column.
    name: str
    title: str
    formats: tuple[Format, ...]
    # Its own tools by name, a `dict[str, Tool]`, as `package.module:NAME`.
    tool_table: str | None = None
    # MCP servers often have tools of the same names, such as `read_file`, so a policy's name for one means either.
    shares_tool_names = False
    # Its subclass of `Pairing`, as `package.module:Class`.
    pairing_name: str = "jcr_ledger.clients.pairing:Pairing"
    # Its subclass of `Contents`, and that of `Restorer` if its sessions can be put back.
    contents_name: str = "jcr_ledger.clients.contents:Contents"
    restorer_name: str | None = None
    own_paths: OwnPaths | None = None
    # It must be `HOOKS` in the folder's `hook_settings.py`, which is all of a client that `hook` loads.
    hooks: Hooks | None = None
    # The environment variables that say where its data lives. `setup` hands them on to the service.
    variables: tuple[str, ...] = ()
    # The words of its permission modes. A recorded mode is one of them, or several with `/` between.
    modes: tuple[str, ...] = ()
    unchecked_mode: UncheckedMode | None = None
    # Commands that start it with its checks off, and that change its settings. See `effects/risks/patterns.py`.
    unchecked_commands: tuple[str, ...] = ()
    settings_commands: tuple[str, ...] = ()
    # Whether each response of the model leaves one `usage` step. If not, relayed ones are totals for a turn.
    marks_each_response = True

    # Where its data lives.

    def roots(self) -> list[Path]:
        """The folders or files that `import` and `watch` read when given none. They need not exist."""
        return []

    def retention(self, transcript: Path) -> timedelta | None:
        """How long the client keeps a transcript at this path, if it ever deletes one."""
        return None

    def is_set_aside(self, name: str) -> bool:
        """Whether a file is a transcript that the client renamed, so that it no longer ends as one does."""
        return False

    def holds_sources(self, path: Path) -> bool:
        """Whether a file or folder is for `sources`, without opening it. Any other file is one source."""
        return False

    def sources(self, path: Path) -> Iterable[ItemSource]:
        """The sessions in it. It is only read. `InputError` says why it cannot be, or why the rest cannot."""
        return ()

    def placed(self, identity: Identity, path: Path) -> Identity:
        """What a transcript's place adds to the identity that its records give, such as whose subagent it is."""
        return identity

    def project_of(self, transcript: Path) -> str | None:
        """The session's folder, where a file beside the transcript names it. The reader gets it as `Sink.project`."""
        return None

    def companions(self, transcript: Path) -> Iterable[Companion]:
        return ()

    def session_folder(self, path: Path) -> Path | None:
        """The folder above `path` all of whose files belong to one session, if there is one.

        Its name ends with the session's id, or it lies beside a transcript of the same name.
        """
        return None

    def side_file(self, inside: Path) -> SideFile:
        """What a file is, by its path inside a `session_folder`."""
        raise NotImplementedError

    def git_facts(self, first: dict[str, Any], with_folder: dict[str, Any]) -> GitFacts:
        """From a source's first record, and the one that gave its `folder` step. Either is empty if it was not kept."""
        return GitFacts()

    # What its calls do.

    @cached_property
    def tools(self) -> Mapping[str, Tool]:
        return load(self.tool_table) if self.tool_table else {}

    def server_of(self, tool: str, server: str | None) -> str | None:
        """The MCP server of a call: None for the client's own tool, and empty for a server with no name."""
        return server

    def readings_of(self, tool: str) -> list[tuple[str, str]]:
        """Each server and tool that a name could stand for, where the record does not show where one ends."""
        return []

    def own_tool(self, tool: str | None, server: str | None) -> Tool | None:
        """A server's tool is never taken for the client's own of the same name."""
        return self.tools.get(tool) if tool and self.server_of(tool, server) is None else None

    def classify(self, tool: str | None, server: str | None, arguments: dict[str, Any]) -> Action:
        if own := self.own_tool(tool, server):
            return own.action_of(arguments)
        from jcr_ledger.clients.inputs import guess

        return guess(tool or "", arguments)

    @cached_property
    def pairing(self) -> Pairing:
        pairing: Pairing = load(self.pairing_name)()
        return pairing

    @cached_property
    def contents(self) -> Contents:
        contents: Contents = load(self.contents_name)()
        return contents

    @cached_property
    def restorer(self) -> Restorer | None:
        return load(self.restorer_name)() if self.restorer_name else None

    def is_scripted(self, call_id: str | None) -> bool:
        """Whether a call's id shows that a script made it, and not the model."""
        return False

    def spilled_to(self, output: str) -> str | None:
        """The name of the side file that holds a large output, if this is the note left in its place."""
        return None
