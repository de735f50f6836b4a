"""An alert, as it is printed and as a configured command gets it."""

import shlex
from typing import Any, Literal, NamedTuple

Kind = Literal["incident", "secret", "violation", "rewritten", "ledger", "push", "test"]


class Alert(NamedTuple):
    # What it is remembered by.
    key: str
    kind: Kind
    # Our own words. Only `evidence` and `details` hold text from a transcript.
    title: str
    evidence: str
    # The arguments of the jcr-ledger command that shows more.
    arguments: tuple[str, ...]
    time: str | None
    session_id: str | None = None
    details: dict[str, Any] | None = None

    @property
    def command(self) -> str:
        return shlex.join(["jcr-ledger", *self.arguments])

    def as_json(self) -> dict[str, Any]:
        return {
            "alert": self.kind,
            "title": self.title,
            "evidence": self.evidence,
            "command": self.command,
            "time": self.time,
            "session_id": self.session_id,
            **(self.details or {}),
        }


TEST = Alert("", "test", "A test", "Alerts reach you here.", ("status",), None)
