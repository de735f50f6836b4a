"""What a call's input shows by itself.

That is half of the derivation's work, and needs no ledger. So an import's workers do it ahead for the one writer, with
the functions that the writer uses where they have not.
"""

from collections.abc import Callable, Mapping
from functools import partial

import msgspec

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import MAX_STORED_VALUE, Effect, followed, listed
from jcr_ledger.clients.records import Json
from jcr_ledger.clients.registry import client_named, kind_of
from jcr_ledger.derive.record import Record, whole_arguments
from jcr_ledger.effects.found import Scope, is_known, shown
from jcr_ledger.effects.paths import from_uri, resolve
from jcr_ledger.effects.printing import printed_file
from jcr_ledger.record.event import Event, StoredEvent
from jcr_ledger.record.texts import Text
from jcr_ledger.store.writer import Entry

ProjectOf = Callable[[], str | None]


class _Prepared(msgspec.Struct, array_like=True):
    folder: str | None
    reads: list[str]
    effects: list[Effect]
    # Empty, or the project that the effects rest on.
    project: list[str | None]


_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(_Prepared).decode


class Input:
    """The input that really ran. Several rules want it, so it is read once."""

    def __init__(self, step: Event, text: Text, read: Callable[[], Json | None], prepared: bytes | None = None) -> None:
        self._step, self.text, self._read = step, text, read
        self._prepared = _decode(prepared) if prepared else None
        self._parsed: tuple[Json | None, Action] | None = None

    @classmethod
    def of(cls, record: Record, step: StoredEvent) -> "Input":
        text = record.text(step)
        return cls(step, text, partial(record.arguments, step, text), record.prepared(step))

    def _parse(self) -> tuple[Json | None, Action]:
        step, arguments = self._step, self._read()
        self._parsed = arguments, client_named(step.client).classify(step.tool_name, step.mcp_server, arguments or {})
        return self._parsed

    @property
    def arguments(self) -> Json | None:
        """None if they were erased or never kept."""
        return (self._parsed or self._parse())[0]

    @property
    def action(self) -> Action:
        return (self._parsed or self._parse())[1]

    def folder(self) -> str | None:
        """The working folder that it names, if that is not the one it was given in."""
        if self._prepared:
            return self._prepared.folder
        if not (named := self.action.folder):
            return None
        folder = shown(resolve(from_uri(named), self.text.cwd) if is_known(named) else named)
        return None if folder == self.text.cwd else folder[:MAX_STORED_VALUE]

    def reads(self) -> list[str]:
        """The files that it shows to the agent. One that cannot be named or stored is an empty string."""
        if self._prepared:
            return self._prepared.reads
        if kind_of(self._step.client, self._step.tool_name, self._step.mcp_server) not in ("read", "shell"):
            return []
        action = self.action
        scope = Scope.at(self.text.cwd).inside(action.folder)
        printed = printed_file(action.command, scope) if action.command else None
        paths = [printed.path] if printed else map(scope.path, action.reads)
        return [path if is_known(path) and len(path) <= MAX_STORED_VALUE and "\0" not in path else "" for path in paths]

    def effects(self, project_of: ProjectOf, branches: Mapping[str | None, str]) -> list[Effect] | None:
        """None if the arguments are."""
        prepared, step = self._prepared, self._step
        if prepared and not branches and (not prepared.project or prepared.project == [project_of()]):
            return prepared.effects
        if self.arguments is None:
            return None
        if self.action.is_inert:
            return []
        found = followed(step.client, self.action, self.text.cwd, branches)
        effects = listed(found)
        # Only risks depend on the project, and few calls have one, so it is looked up for those alone.
        has_risk = any(each.kind == "risk" for each in effects)
        return listed(found, project_of()) if has_risk else effects


class Preparer:
    """Is given new entries in order. It guesses each source's project, and the writer checks the guess."""

    def __init__(self) -> None:
        self._projects: dict[str | None, str | None] = {}

    def prepare(self, entries: list[Entry]) -> None:
        for entry in entries:
            step, text = entry.event, entry.text
            if text and step.intent == "folder":
                self._projects.setdefault(step.source_id, text.text)
            elif text and step.intent == "tool_call" and text.text is not None and len(text.text) == step.size:
                entry.prepared = self._prepared(step, text)

    def _prepared(self, step: Event, text: Text) -> bytes | None:
        given, asked = Input(step, text, partial(whole_arguments, text.text)), list[str | None]()

        def project_of() -> str | None:
            asked.append(self._projects.get(step.source_id))
            return asked[0]

        effects = given.effects(project_of, {})
        return None if effects is None else _encode(_Prepared(given.folder(), given.reads(), effects, asked))
