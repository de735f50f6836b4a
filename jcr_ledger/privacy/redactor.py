"""Replaces secrets and personal data in raw transcript bytes, before anything parses or stores them.

Working on bytes covers damaged lines and JSON nested in strings alike. Line breaks are kept.
"""

import hmac
import json
from collections.abc import Iterator
from hashlib import sha256

from jcr_ledger.privacy.forms import CONTEXT, form_of
from jcr_ledger.privacy.json_fields import named_fields
from jcr_ledger.privacy.lone import UNNAMED
from jcr_ledger.privacy.people import hide_homes
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.scanner import scan
from jcr_ledger.privacy.spans import unescaped
from jcr_ledger.privacy.tokens import token_kind
from jcr_ledger.quick_typing import NamedTuple

NOT_SECRETS = ("email", "phone", "user", "media")
_MORE_PASSES = 3


class Finding(NamedTuple):
    """A placeholder, and the line of the block (from 0) that it stands on."""

    kind: str
    placeholder: str
    line: int
    # One of `FORMS`, for a secret that the built-in rules found.
    form: str | None = None


def media_note(content: bytes, size: int) -> str:
    """What stands for an image or the like, which cannot be redacted."""
    return f"[media sha256:{sha256(content).hexdigest()} {size} bytes]"


class Redactor:
    def __init__(self, key: bytes | None, privacy: Privacy) -> None:
        """With no key, placeholders name only their kind, and so are the same on every machine."""
        self._key = key
        self._raw_fields = {json.dumps(name, ensure_ascii=False).encode() for name in privacy.raw_fields}
        self._keeps_all = privacy.policy.name == "allow-raw" and not privacy.raw_fields
        self._own = None
        if privacy.patterns:
            from jcr_ledger.privacy.own_patterns import OwnPatterns

            self._own = OwnPatterns(privacy.patterns, self.placeholder)

    def placeholder(self, kind: str, value: bytes) -> str:
        if kind == "user":
            return "[user]"
        if kind == "media":
            return media_note(value, len(value.rstrip(b"=")) * 3 // 4)
        return f"[{kind}:{hmac.digest(self._key, value, 'sha256')[:3].hex()}]" if self._key else f"[{kind}]"

    def redact(self, data: bytes) -> tuple[bytes, list[Finding]]:
        """Redact a block of whole lines."""
        if self._keeps_all:
            return data, []
        if not self._raw_fields:
            return self._redact(data)
        parts, findings, line = [], [], 0
        for part, is_raw in self._split_at_raw_fields(data):
            kept, found = (part, []) if is_raw else self._redact(part)
            parts.append(kept)
            findings += [finding._replace(line=finding.line + line) for finding in found]
            line += part.count(b"\n")
        return b"".join(parts), findings

    def redact_text(self, text: str) -> str:
        return self.redact(text.encode(errors="replace"))[0].decode(errors="replace")

    def _split_at_raw_fields(self, data: bytes) -> Iterator[tuple[bytes, bool]]:
        at = 0
        for start, end in named_fields(data, self._raw_fields):
            yield data[at:start], False
            yield data[start:end], True
            at = end
        yield data[at:], False

    def _redact(self, data: bytes) -> tuple[bytes, list[Finding]]:
        data, findings = self._one_pass(data)
        if not findings:
            return data, findings
        # A placeholder can make a word of what was joined to its value, so a changed line is looked at again.
        lines = data.split(b"\n")
        del data  # It may be one line of many megabytes.
        for number in dict.fromkeys(finding.line for finding in findings):
            for _ in range(_MORE_PASSES):
                lines[number], found = self._one_pass(lines[number])
                findings += [finding._replace(line=number) for finding in found]
                if not found:
                    break
        return b"\n".join(lines), findings

    def _one_pass(self, data: bytes) -> tuple[bytes, list[Finding]]:
        data, findings = self._apply_rules(data)
        if self._own:
            lines = data.split(b"\n")
            for number, line in enumerate(lines):
                lines[number], found = self._own.redact(line)
                findings += [Finding(kind, placeholder, number) for kind, placeholder in found]
            data = b"\n".join(lines)
        return hide_homes(data), findings

    def _apply_rules(self, data: bytes) -> tuple[bytes, list[Finding]]:
        data, spans = scan(data)
        if not spans:
            return data, []
        parts: list[bytes | memoryview] = []
        view, findings, at, line = memoryview(data), [], 0, 0
        for span in spans:
            # One kind and one spelling for every context, so that a value has one placeholder wherever it is found.
            value = span.value or unescaped(data[span.start : span.end])
            kind = token_kind(value) or "secret" if span.kind in ("secret", UNNAMED) else span.kind
            placeholder = self.placeholder(kind, value)
            line += data.count(b"\n", at, span.start)
            if kind != "user":
                before = data[max(0, span.start - CONTEXT) : span.start]
                form = None if kind in NOT_SECRETS else form_of(value, is_key_file=kind == "private-key", before=before)
                form = UNNAMED if span.kind == UNNAMED and form in ("random", "words") else form
                findings.append(Finding(kind, placeholder, line, form))
            parts += [view[at : span.start], span.quote, placeholder.encode(), span.quote]
            at = span.end
        return b"".join([*parts, view[at:]]), findings
