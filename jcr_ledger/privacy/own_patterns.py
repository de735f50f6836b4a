"""The user's own patterns. They are written for plain text, so they run on each JSON string once it is decoded."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

import re2

from jcr_ledger.privacy.json_fields import FIELD
from jcr_ledger.privacy.spans import PLACEHOLDER, any_of, pattern
from jcr_ledger.quick_typing import Any

# Readers follow these fields, so a broad pattern must not reach a value of theirs that has the usual form.
_STRUCTURAL_KEY = pattern(
    rb'(?i)"',
    any_of(
        rb"id|\w*uuid|\w*(?:session|agent|request|prompt|call|turn|thread|response|tool_?use)_?id",
        rb"type|role|time|timestamp|jsonrpc|method|\w*tokens|\w*ordinal\w*|exit_?code",
    ),
    b'"',
)
_STRUCTURAL_VALUE = pattern(rb'"(?:[0-9a-f-]{7,}|[a-z]+[_-][\w-]+|[a-z_/.]+|[0-9T:.Z+-]+)"|[-0-9.]+')
_PLACEHOLDER = pattern(PLACEHOLDER)
_PUNCTUATION = pattern(rb"(?>[\s{}\[\],:]|true|false|null)*+")
_ESCAPED_BREAK = pattern(rb"\\[nrt]")
_UNCOVERED = pattern(b"\0+")

_decode = json.JSONDecoder(parse_int=str, parse_float=str).decode

Placeholder = Callable[[str, bytes], str]


def compile_pattern(source: str) -> Any:
    """Raises ValueError, with the cause, for a pattern that RE2 does not take. `^` and `$` match at each line."""
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(source.encode(), options)  # By itself first, so that an error quotes only the user's text.
        compiled = re2.compile(b"(?m)" + source.encode(), options)
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None
    if compiled.fullmatch(b""):
        raise ValueError("it matches empty text")
    return compiled


class OwnPatterns:
    def __init__(self, patterns: Sequence[tuple[str, str]], placeholder: Placeholder) -> None:
        self._patterns = [(kind, compile_pattern(source)) for kind, source in patterns]
        self._placeholder = placeholder
        self._needs_whole_strings = any(r"\A" in source or r"\z" in source for _, source in patterns)
        self._found: list[tuple[str, str]] = []

    def redact(self, line: bytes) -> tuple[bytes, list[tuple[str, str]]]:
        """The line, and the kind and placeholder of each match in it."""
        self._found = []
        if b'":' not in line and b'" :' not in line and not line.lstrip().startswith(b'"'):
            return self._in_text(line), self._found
        return self._in_json(line) if self._may_match(line) else line, self._found

    def _may_match(self, line: bytes) -> bool:
        """One search of all that a line says spares most lines a search of each string."""
        try:
            text = "\n".join(_texts_in(_decode(line.decode()))).encode(errors="replace")
        except (ValueError, RecursionError):
            return True
        return self._needs_whole_strings or any(self._matches(text))

    def _in_json(self, line: bytes) -> bytes:
        parts, at = [], 0
        for field in FIELD.finditer(line):
            parts += [self._between_fields(line[at : field.start()]), self._in_field(field)]
            at = field.end()
        return b"".join([*parts, self._between_fields(line[at:])])

    def _between_fields(self, text: bytes) -> bytes:
        return text if _PUNCTUATION.fullmatch(text) else self._in_text(text)

    def _in_field(self, field: re.Match[bytes]) -> bytes:
        key, value = field["key"], field["value"]
        if not key:
            return self._in_value(value)
        if _STRUCTURAL_KEY.fullmatch(key) and _STRUCTURAL_VALUE.fullmatch(value):
            return field[0]
        colon = field[0][len(key) : -len(value)]
        return self._in_value(key) + colon + self._in_value(value)

    def _in_value(self, value: bytes) -> bytes:
        """A string or a number. Either is a string once something in it is replaced."""
        try:
            text = _decode(value.decode(errors="replace"))
        except ValueError:
            return self._in_text(value)
        plain = text.encode(errors="replace")
        redacted = self._in_json(plain) if _nested_object(text) else self._in_text(plain)
        if redacted == plain:
            return value
        return json.dumps(redacted.decode(errors="replace"), ensure_ascii=False).encode()

    def _in_text(self, text: bytes) -> bytes:
        matches = list(self._matches(text))
        if not matches:
            return text
        # What a placeholder or an earlier pattern covers is not replaced again.
        covered = bytearray(len(text))
        for placeholder in _PLACEHOLDER.finditer(text):
            covered[placeholder.start() : placeholder.end()] = b"\1" * len(placeholder[0])
        spans = []
        for kind, start, end in matches:
            spans += [(*run.span(), kind) for run in _UNCOVERED.finditer(covered, start, end)]
            covered[start:end] = b"\1" * (end - start)
        parts, at = [], 0
        for start, end, kind in sorted(spans):
            replacement = self._placeholder(kind, text[start:end])
            self._found.append((kind, replacement))
            parts += [text[at:start], replacement.encode()]
            at = end
        return b"".join([*parts, text[at:]])

    def _matches(self, text: bytes) -> Iterator[tuple[str, int, int]]:
        """If a pattern has a group, only what the first group matched is hidden."""
        # In escaped text `\b` must see the `n` of `\n` as a break. Two bytes for two keeps the offsets.
        readings = (text, _ESCAPED_BREAK.sub(b"\n\n", text)) if b"\\" in text else (text,)
        for kind, compiled in self._patterns:
            for reading in readings:
                for match in compiled.finditer(reading):
                    start, end = match.span(1 if compiled.groups and match.start(1) >= 0 else 0)
                    yield kind, start, end


def _nested_object(text: str) -> object:
    """The object that a string spells, as a Codex call's arguments do, or else None."""
    try:
        return _decode(text) if text.startswith('{"') else None
    except (ValueError, RecursionError):
        return None


def _texts_in(record: object) -> list[str]:
    texts: list[str] = []
    waiting = [record]
    while waiting:
        value = waiting.pop()
        if type(value) is dict:
            texts += value
            waiting += value.values()
        elif type(value) is list:
            waiting += value
        elif type(value) is str:
            texts.append(value)
            waiting.append(_nested_object(value))
    return texts
