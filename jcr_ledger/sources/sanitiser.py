"""What a source's bytes pass through before any of them is stored or shown."""

import sqlite3
from dataclasses import dataclass

from jcr_ledger.places import Places
from jcr_ledger.privacy.erased import ErasedValues
from jcr_ledger.privacy.policy import Policy, Privacy
from jcr_ledger.privacy.redactor import NOT_SECRETS, Redactor
from jcr_ledger.record.texts import Detail
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.sources.spool_lines import findings_in
from jcr_ledger.store.database import reading
from jcr_ledger.store.erased_steps import ErasedSteps, any_lines_erased
from jcr_ledger.store.erasures import proven_traces
from jcr_ledger.store.proofs import newest_checkpoint
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.keys import Keys
from jcr_ledger.trust.notes import Checkpoint
from jcr_ledger.trust.pins import read_pin


@dataclass
class Sanitiser:
    policy: Policy
    redactor: Redactor
    erased_values: ErasedValues
    marker: Marker
    # None while no session or period was ever erased.
    erased_steps: ErasedSteps | None = None

    @classmethod
    def of(cls, key: bytes, privacy: Privacy) -> "Sanitiser":
        return cls(privacy.policy, Redactor(key, privacy), ErasedValues(key), Marker(key))

    @classmethod
    def for_writer(cls, writer: Writer, privacy: Privacy) -> "Sanitiser":
        sanitiser = cls.of(writer.keys.privacy, privacy)
        sanitiser.learn_erasures(writer.db, writer.checkpoint)
        return sanitiser

    @classmethod
    def for_looking(cls, places: Places) -> "Sanitiser":
        """Shows a file as an import would keep it."""
        privacy = Privacy(patterns=load_privacy(places.config).patterns)
        sanitiser = cls.of(Keys.throwaway(places.trust).privacy, privacy)
        if (pin := read_pin(places)) and pin.checkpoint.size and places.ledger.exists():
            with reading(places.ledger) as db:
                sanitiser.learn_erasures(db, newest_checkpoint(db, pin))
        return sanitiser

    def learn_erasures(self, db: sqlite3.Connection, checkpoint: Checkpoint) -> None:
        self.erased_values.traces = proven_traces(db, checkpoint)
        self.erased_steps = ErasedSteps(db, checkpoint) if any_lines_erased(db) else None

    def redact(self, raw: bytes, first_line: int, is_spooled: bool = False) -> tuple[bytes, list[Detail]]:
        """The lines as they may be kept, and the secrets that were in them."""
        lines, findings = self.redactor.redact(raw)
        if is_spooled:
            findings += findings_in(lines)
        secrets = [found for found in findings if found.kind not in NOT_SECRETS]
        details = [Detail("secret", found.kind, found.placeholder, first_line + found.line) for found in secrets]
        details += [
            Detail("secret_form", found.form, found.placeholder, first_line + found.line)
            for found in secrets
            if found.form
        ]
        return self.erased_values.hide(lines), list(dict.fromkeys(details))
