"""The single document that a session was before 0.0.342. A resumed one recurs in a `session.import_legacy` event."""

from collections.abc import Iterable
from pathlib import Path

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.copilot_cli.calls import CallReader
from jcr_ledger.clients.documents import document_source
from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.records import Json, identifier, obj, objects, string, word


def saved_session(path: Path) -> Iterable[ItemSource]:
    return document_source(path, SavedReader.format, _identity_of, _entries_of)


def _identity_of(document: Json) -> Identity | None:
    session = identifier(document.get("sessionId"))
    return Identity(session) if session else None


def _entries_of(document: Json) -> list[Json]:
    """`chatMessages` is left out. It repeats the timeline as the model saw it, with no ids, times or outcomes."""
    header = {name: value for name, value in document.items() if name not in ("timeline", "chatMessages")}
    return [{**header, "type": "header"}, *objects(document.get("timeline"))]


class TimelineReader(CallReader):
    def _entry(self, entry: Json) -> bool:
        """Return whether its type is known."""
        self._event, kind, text = entry, entry.get("type"), string(entry.get("text"))
        if kind == "user" and text.startswith(("/", "!")) and "/" not in text.split()[0][1:]:
            self._begin_turn("command", "human", text)
        elif kind == "user":
            self._prompt(text)
        elif kind == "copilot":
            self._say("message", "agent", text)
        elif kind in ("info", "error"):
            self._say("notice", "client", text)
        elif kind in ("tool_call_requested", "tool_call_completed"):
            call = {
                "toolCallId": entry.get("callId"),
                "toolName": entry.get("name"),
                "arguments": entry.get("arguments"),
            }
            if identifier(entry.get("callId")) not in self.state.calls:
                self._start(call)
            if result := obj(entry.get("result")):
                ended = {"result": {"content": result.get("log")}, "error": {"code": result.get("type")}}
                self._complete({**call, **ended, "success": result.get("type") == "success"})
        else:
            return kind == "header"
        return True


class SavedReader(TimelineReader):
    format = "copilot-saved"

    def read(self, record: Json) -> tuple[str, bool]:
        return word(record.get("type")) or "untyped", self._entry(record)
