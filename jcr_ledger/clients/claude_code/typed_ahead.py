"""What a person types while the agent works.

The client queues it (`enqueue`). It leaves the queue to start the next turn (`dequeue`), to go back to the editor
(`popAll`), or to reach the model in the middle of this turn (`remove`). In the last case newer clients also write a
`queued_command` attachment, and older ones nothing. So a removed text counts only once the conversation has gone on
without another record of it.
"""

import msgspec

from jcr_ledger.clients.records import Json, string, timestamp

_LIMIT = 32


class Queued(msgspec.Struct, array_like=True, gc=False):
    """A text, by its mark and the line that holds it."""

    mark: str
    line: int
    intent: str
    typed_at: str | None
    removed_at: str | None = None


class Queue(msgspec.Struct, omit_defaults=True):
    """Only a person's texts. They go before the client's notifications, which share the queue."""

    waiting: list[Queued] = []
    removed: list[Queued] = []
    # How many `dequeue` records the next input accounts for.
    dequeued: int = 0
    has_attachments: bool = False

    def add(self, text: Queued) -> None:
        self.waiting = [*self.waiting, text][-_LIMIT:]

    def take(self, record: Json, mark: str | None) -> None:
        """Follow any operation but `enqueue`. Only some of them say which text they are about."""
        operation = record.get("operation")
        if operation == "dequeue":
            self.dequeued = min(self.dequeued + 1, len(self.waiting))
        elif operation == "popAll":
            self.waiting = []
        elif operation == "remove" and (text := _pop(self.waiting, mark)):
            text.removed_at = timestamp(record.get("timestamp"))
            if not self.has_attachments and string(record.get("reason")) in ("", "absorbed_mid_turn"):
                self.removed = [*self.removed, text][-_LIMIT:]

    def note_attachment(self) -> None:
        self.has_attachments, self.removed = True, []

    def note_input(self, mark: str, is_typed: bool) -> None:
        """A record that starts a turn. One that did not come from the queue shows that the queue was empty."""
        if is_typed and not _pop(self.removed, mark):
            self.waiting = self.waiting[self.dequeued :] if self.dequeued else []
        self.dequeued = 0

    def delivered_by(self, time: str | None) -> list[Queued]:
        """Take those that were removed by then. A reply that was already under way can be written after the removal."""
        delivered = [text for text in self.removed if not time or (text.removed_at or "") <= time]
        self.removed = self.removed[len(delivered) :]
        return delivered


def _pop(texts: list[Queued], mark: str | None) -> Queued | None:
    return next((texts.pop(at) for at, text in enumerate(texts) if mark in (None, text.mark)), None)
