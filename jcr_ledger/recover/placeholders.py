"""Putting back what redaction took out of a file, where the file in git still holds it."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from jcr_ledger.clients.actions import Replacement
from jcr_ledger.clients.contents import Excerpt
from jcr_ledger.privacy import spans
from jcr_ledger.privacy.people import as_stored
from jcr_ledger.recover.steps import FileStep

PLACEHOLDER = re.compile(spans.PLACEHOLDER.decode())
# A user's name is only hidden in a path or a listing. Elsewhere `[user]` is the file's own text, as in `.gitconfig`.
_LEFT_IN = re.compile(rf"(?!\[user\]){PLACEHOLDER.pattern}|(?:[/\\-]|%2F|\d )\[user\]")


class Placeholders:
    """A secret's placeholder is the same everywhere, so each step gets the value back before it is applied.

    `[user]` can stand for any name. It stays until the end, and then each line that git has is spelled as there.
    """

    def __init__(self, committed: str, redact: Callable[[str], str]) -> None:
        self._committed, self._redact = committed, redact

    @cached_property
    def _values(self) -> dict[str, str]:
        # The rules see a file both as it is and as a string in a transcript's JSON.
        quoted = json.dumps(self._committed, ensure_ascii=False)
        values = dict(_aligned(self._committed, self._redact(self._committed)))
        for placeholder, value in _aligned(quoted, self._redact(quoted)):
            unquoted = json.loads(f'"{value}"') if re.fullmatch(r'(?:[^\\"]|\\["\\bfnrt]|\\u\w{4})*', value) else value
            values[placeholder] = unquoted
        return {each: value for each, value in values.items() if ":" in each}

    def _filled(self, text: str) -> str:
        return PLACEHOLDER.sub(
            lambda match: self._values.get(match[0], match[0]) if ":" in match[0] else match[0], text
        )

    def fill(self, step: FileStep) -> FileStep:
        def filled(text: str | None) -> str | None:
            return text and self._filled(text)

        def excerpts(given: tuple[Excerpt, ...]) -> tuple[Excerpt, ...]:
            return tuple(each._replace(text=self._filled(each.text)) for each in given)

        shown = step.shown
        if edit := shown.edit:
            parts = tuple(
                Replacement(filled(old), filled(new), everywhere) for old, new, everywhere in edit.replacements
            )
            edit = edit._replace(content=filled(edit.content), patch=filled(edit.patch), replacements=parts)
        return step._replace(
            shown=shown._replace(before=excerpts(shown.before), edit=edit, after=excerpts(shown.after))
        )

    def with_names(self, text: str) -> str:
        if "[user]" not in text:
            return text
        spellings: dict[str, set[str]] = {}
        for line, hidden in zip(self._committed.split("\n"), as_stored(self._committed).split("\n"), strict=True):
            spellings.setdefault(hidden, set()).add(line)
        return "\n".join(
            min(spellings[line]) if len(spellings.get(line, ())) == 1 else line for line in text.split("\n")
        )

    def lines_left(self, text: str) -> list[int]:
        """The lines that still hold one. Text that only looks like one is known by being in git too."""
        if not PLACEHOLDER.search(text):
            return []
        own = set(self._committed.split("\n"))
        return [number for number, line in enumerate(text.split("\n"), 1) if _LEFT_IN.search(line) and line not in own]

    def lines_with(self, text: str, mark: str) -> list[int]:
        if mark not in text or mark in self._committed:
            return []
        return [number for number, line in enumerate(text.split("\n"), 1) if mark in line]


def _aligned(raw: str, redacted: str) -> Iterator[tuple[str, str]]:
    """Each placeholder, and what stands in its place in the raw text."""
    first, *literals = PLACEHOLDER.split(redacted)
    at = len(first)
    for placeholder, literal in zip(PLACEHOLDER.findall(redacted), literals, strict=True):
        end = raw.find(literal, at + 1) if literal else len(raw)
        if end < 0 or (not literal and not redacted.endswith(placeholder)):
            return
        yield placeholder, raw[at:end]
        at = end + len(literal)
