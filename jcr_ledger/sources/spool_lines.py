"""Making a record fit for the spool: redacted with the user's patterns, and no fuller than their policy allows."""

import hmac
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from jcr_ledger.clients.hook_payloads import CAPTURE
from jcr_ledger.folders import PlainPlaces, content_of
from jcr_ledger.privacy.forms import FORMS
from jcr_ledger.privacy.policy import POLICIES
from jcr_ledger.privacy.redactor import Finding, Redactor
from jcr_ledger.quick_typing import Any
from jcr_ledger.sources.spool_privacy import current_privacy

Json = dict[str, Any]

# Half of the longest line that can be imported, which leaves room for placeholders.
MAX_MESSAGE = 128 << 20
# Short enough that the ledger keeps it whole, with the JSON around it, under `digest-preview`.
_PREVIEW = 120
# The last field of a line from which something was redacted.
_HIDDEN = b',"jcr_ledger_hid":'
# How the segment starts of a source that is no spool, but whose lines have that field.
NOTED = "noted-"


def encode(record: object) -> bytes:
    # Half a surrogate pair cannot be UTF-8, and goes back to being a JSON escape.
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def stamped(record: Json, moment: float, **capture: str) -> Json:
    """The record with its time, and an id that makes its line unlike any other."""
    timestamp = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(moment))}.{int(moment % 1 * 1000):03}Z"
    return {**record, "timestamp": timestamp, CAPTURE: {"id": os.urandom(8).hex(), **capture}}


def _entry(finding: Finding) -> str:
    return f"{finding.form}/{finding.placeholder}" if finding.form else finding.placeholder


def note_of(finding: Finding) -> bytes:
    """A line that only says what was redacted from something else."""
    return b'{"type":"secret"' + _HIDDEN + encode([_entry(finding)]) + b"}\n"


def findings_in(lines: bytes) -> list[Finding]:
    """What was redacted before these lines were spooled, which a second redaction can no longer find."""
    return [
        Finding(placeholder[1:].partition(":")[0], placeholder, number, form if form in FORMS else None)
        for number, line in enumerate(lines.split(b"\n"))
        if line.endswith(b']"]}') and _HIDDEN in line
        for entry in line.rpartition(_HIDDEN)[2].decode(errors="replace").split('"')[1::2]
        for form, _, placeholder in [entry.rpartition("/")]
    ]


def only(record: object, *names: str) -> Json:
    """Those of the named fields that hold a plain value."""
    fields = record if isinstance(record, dict) else {}
    return {name: fields[name] for name in names if isinstance(fields.get(name), str | int)}


class LineMaker:
    """Raises `LedgerError` if the config file is at fault, since then nobody can know what must be hidden."""

    def __init__(self, places: PlainPlaces) -> None:
        privacy = current_privacy(places)
        self._key, self._policy = _privacy_key(places.trust), privacy.policy
        self._redactor = Redactor(self._key, privacy)
        self._hide_erased: Callable[[bytes], bytes] = bytes
        if (erased := content_of(places.erased_values)) is not None:
            from jcr_ledger.privacy.erased import ErasedValues

            try:
                self._hide_erased = ErasedValues.load(self._key, erased).hide
            except ValueError:
                # Any text might be an erased value, so only the facts are recorded until a writer mends the file.
                self._policy = POLICIES["digest-only"]

    def line(self, record: Json, outline: Callable[[Json], Json]) -> bytes:
        """Where the policy keeps no lines, `outline` picks the little that events need from the redacted record."""
        line, findings = self._redactor.redact(encode(record))
        line = self._hide_erased(line)
        if not self._policy.keeps_lines:
            redacted = json.loads(line)
            line = encode({**outline(redacted), "timestamp": redacted["timestamp"], CAPTURE: redacted[CAPTURE]})
        if hidden := sorted({_entry(each) for each in findings if each.kind not in ("user", "media")}):
            line = line[:-1] + _HIDDEN + encode(hidden) + b"}"
        return line + b"\n"

    def digest(self, value: object) -> str:
        return hmac.digest(self._key, json.dumps(value, sort_keys=True).encode(), "sha256")[:8].hex()

    def preview(self, text: str) -> str:
        return text[: min(_PREVIEW, self._policy.text_limit)]

    def preview_of_input(self, arguments: object) -> object:
        text = encode(arguments).decode()
        if len(text) <= self._policy.text_limit:
            return arguments
        return {"preview": self.preview(text)} if self._policy.text_limit else {}


def _privacy_key(trust: str) -> bytes:
    with suppress(OSError, ValueError):
        if len(key := bytes.fromhex((content_of(trust, "privacy.key") or b"").decode())) == 32:
            return key
    # These are slow to load, and needed only to make the key or to say what is wrong with it.
    from pathlib import Path

    from jcr_ledger.trust.keys import Keys

    return Keys.load(Path(trust)).privacy
