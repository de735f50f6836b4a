"""Sending one push: its segments first and its checkpoint last, so that a reader never meets half of one."""

from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from jcr_ledger.progress import display
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote.encryption import encrypt
from jcr_ledger.remote.errors import UnreachableError
from jcr_ledger.remote.manifest import FORMAT, Manifest, Push, Segment, TextChoice, sign_push, text_folder
from jcr_ledger.remote.outgoing_record import Changes
from jcr_ledger.remote.outgoing_text import OutgoingText
from jcr_ledger.remote.segments import RecordSegment, TextSegment, pack
from jcr_ledger.remote.storage import Storage, in_parallel
from jcr_ledger.store.absent import lacks_text
from jcr_ledger.trust.notes import VerifierKey

# Before sending this much, it pays to ask whether a push that was stopped has sent it already.
_WORTH_ASKING = 1 << 18


class Sender:
    """With no `storage`, it only works out what would be sent."""

    def __init__(self, storage: Storage | None, name: str, choice: TextChoice, changes: Changes) -> None:
        self._storage, self._name, self._choice, self._changes = storage, name, choice, changes
        self.sessions_with_text: set[str] = set()

    def send(self, last: Push | None, key: Ed25519PrivateKey, starts_over: bool) -> Push:
        """Return the checkpoint that covers what was sent. It is the caller's to create."""
        changes, checkpoint = self._changes, self._changes.checkpoint
        with display.get().bar("Pushing") as self._progress:
            segments = list(in_parallel(self._send_one, self._records()))
            text = OutgoingText(changes, self._choice, starts_over)
            segments += in_parallel(self._send_one, self._texts(text))
        # A side file may have been all that there was of a session, and then no list shows it.
        sql = "SELECT 1 FROM summary_sessions WHERE session_id = ?"
        self.sessions_with_text = {
            each for each in self.sessions_with_text if changes.db.execute(sql, (each,)).fetchone()
        }
        manifest = Manifest(
            FORMAT,
            number=last.number + 1 if last else 1,
            previous=last.digest if last else None,
            key=str(VerifierKey.of(checkpoint.origin, key)),
            pushed_at=utc_text(datetime.now(UTC)),
            text=self._choice,
            segments=segments,
            # Even a first push names them: one that was stopped may have left text that has been erased since.
            replaced=text.replaced_folders if last else ["text"],
            lacks_text=lacks_text(changes.db),
        )
        return sign_push(checkpoint, manifest, key)

    def _records(self) -> Iterator[RecordSegment]:
        since, size = self._changes.since, self._changes.checkpoint.size
        for segment in self._changes.segments():
            self._progress((segment.first_seq or size) - since, 2 * (size - since))
            yield segment

    def _texts(self, text: OutgoingText) -> Iterator[TextSegment]:
        sessions = len(self._changes.derived) or 1
        for segment in text.segments():
            self.sessions_with_text.add(segment.session_id)
            self._progress(sessions + min(sessions, len(self.sessions_with_text)), 2 * sessions)
            yield segment

    def _send_one(self, content: RecordSegment | TextSegment) -> Segment:
        packed, unpacked = pack(content)
        segment = Segment(self._name_for(content, digest := sha256(packed).hexdigest()), digest, len(packed), unpacked)
        if storage := self._storage:
            key = f"{self._name}/{segment.name}"
            if segment.size < _WORTH_ASKING or not _holds(storage, key, segment):
                sealed = encrypt(packed, self._choice.recipients) if segment.name.endswith(".age") else packed
                # S3 also refuses a put while another of the same name is under way, which may then fail.
                if not any(storage.create(key, sealed) or _holds(storage, key, segment) for _ in range(3)):
                    raise UnreachableError(f"{storage.address}: {key} is not whole. Delete it, and push again.")
        return segment

    def _name_for(self, content: RecordSegment | TextSegment, digest: str) -> str:
        """A name follows from the content, so another history can never take a segment's place."""
        if isinstance(content, RecordSegment):
            first = content.first_seq or self._changes.checkpoint.size
            return f"record/{first}-{first + max(len(content.events) - 1, 0)}-{digest[:16]}.zst"
        # The content holds random salts, so its digest confirms no guess.
        named = sha256(" ".join((digest, *self._choice.recipients)).encode()).hexdigest()[:32]
        return f"{text_folder(content.session_id)}/{named}.zst{'.age' if self._choice.recipients else ''}"


def _holds(storage: Storage, key: str, segment: Segment) -> bool:
    return (storage.size_of(key) or 0) >= segment.size
