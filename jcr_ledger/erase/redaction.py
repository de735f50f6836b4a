"""Redacting stored text again, with a better redactor or with the user's new patterns."""

from jcr_ledger.erase.eraser import Eraser
from jcr_ledger.erase.replacing import Replacement
from jcr_ledger.errors import InputError
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.spans import PLACEHOLDER, pattern
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import Detail
from jcr_ledger.sources.sanitiser import Sanitiser

_PLACEHOLDER = pattern(PLACEHOLDER)


class Redaction:
    """With `older_than`, only what a redactor before that version has seen. Text that was kept raw stays raw."""

    looks_at_every_step = False

    def __init__(self, sanitiser: Sanitiser, older_than: int | None = None) -> None:
        self._sanitiser, self._older_than = sanitiser, older_than

    def applies_to(self, snapshot: Snapshot) -> bool:
        is_due = self._older_than is None or snapshot.redactor_version < self._older_than
        return is_due and snapshot.policy != "allow-raw"

    def replace(self, lines: bytes, first_line: int) -> tuple[bytes, list[Detail]]:
        rest, secrets = self._sanitiser.redact(lines, first_line)
        # The redactor also spells out needless escapes. That alone is no reason to erase.
        is_same = rest == lines or _PLACEHOLDER.findall(rest) == _PLACEHOLDER.findall(lines)
        return (lines, []) if is_same else (rest, secrets)

    def starts_at_end_of(self, preview: str) -> bool:
        return False

    def apply(self, eraser: Eraser, session_id: str) -> bool:
        """Return False if the session's new reading lacks steps that the old one had."""
        replacement = Replacement(eraser, session_id, self)
        has_all_steps = replacement.carry_out(self._sanitiser)
        eraser.erasures.secrets |= replacement.secrets
        return has_all_steps


def redact_with_patterns(eraser: Eraser, privacy: Privacy) -> None:
    redaction = Redaction(Sanitiser.for_writer(eraser.writer, Privacy(patterns=privacy.patterns)))
    for (session_id,) in eraser.db.execute("SELECT DISTINCT session_id FROM snapshots").fetchall():
        if not redaction.apply(eraser, session_id):
            raise InputError(f"A pattern matches the structure of session {session_id}, so nothing was erased.")
