"""What every step of a Copilot CLI event has in common."""

import re

from jcr_ledger.clients.copilot_cli.state import State
from jcr_ledger.clients.reader import ParsedStep, Reader, is_unique, remember
from jcr_ledger.clients.records import Json, identifier, timestamp

_AGENTS = 64
_ADDED = re.compile(
    r"^<(reminder|system_reminder|system_notification|current_datetime)>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE
)


class EventReader(Reader[State]):
    client = "copilot-cli"
    state_type = State

    # The event that is being read, and the subagent that it belongs to.
    _event: Json
    _agent: str | None = None
    _folder: str | None = None

    def _emit(self, step: ParsedStep) -> str:
        step.timestamp = step.timestamp or timestamp(self._event.get("timestamp"))
        step.agent = step.agent or self._agent
        step.parent = step.parent or self.state.prompts.get(step.agent or "")
        return self.sink.emit(step)

    def _key(self, kind: str, own_id: str | None = None) -> str:
        """A fork keeps the ids and the times of the events that it copies."""
        if is_unique(own_id):
            return f"{kind} {own_id}"
        event_id = identifier(self._event.get("id"))
        place = event_id if is_unique(event_id) else f"{event_id} {timestamp(self._event.get('timestamp'))}"
        return f"{kind} {own_id} {place}"

    def _working_folder(self) -> str | None:
        if self._folder is None and self.state.folder:
            self._folder = self.sink.recall(self.state.folder)
        return self._folder

    def _say(self, intent: str, actor: str, text: str) -> None:
        if text.strip():
            self._emit(ParsedStep(intent, actor, text, self._key(intent)))

    def _begin_turn(self, intent: str, actor: str, text: str) -> None:
        self.state.prompts.pop(self._agent or "", None)
        event = self._emit(ParsedStep(intent, actor, text, self._key("input")))
        main = self.state.prompts.pop("", None)
        remember(self.state.prompts, self._agent or "", event, _AGENTS)
        if main:
            self.state.prompts[""] = main

    def _prompt(self, text: str) -> None:
        """Older releases save the reminders that they add to a prompt as part of it."""
        typed = _ADDED.sub("", text).strip()
        if typed or not text.strip():
            self._begin_turn("prompt", "human", typed)
        else:
            self._say("notice", "client", text)
