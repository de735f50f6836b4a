"""Changing a JSON document's value while its text stays as the user wrote it, wherever the value is the same."""

import json
import re
from typing import Any, NamedTuple

_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """One entry of an object or a list. `lead` is the space before it, and then its key and colon if it has them."""

    lead: str
    key: str | None
    value: Any
    text: str
    # The space before its comma.
    trail: str


def rewritten(text: str, value: Any) -> str:
    found = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    start = len(text) - len(text.lstrip())
    old, end = _decode(text, start)
    editor = _Editor(found[0] if found else "  ", "\r\n" if "\r\n" in text else "\n")
    return text[:start] + editor.edit(text[start:end], old, value, 0) + text[end:]


class _Editor(NamedTuple):
    indent: str
    newline: str

    def edit(self, text: str, old: Any, new: Any, depth: int) -> str:
        if old == new:
            return text
        if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
            return self._written(new, depth)
        members, closing = _members(text)
        if isinstance(new, dict):
            kept = [(each, new[each.key]) for each in members if each.key in new]
            added = [(f"{_dump(key)}: ", value) for key, value in new.items() if key not in old]
        else:
            kept = []
            for left, each in zip(range(len(members), 0, -1), members, strict=True):
                if (wanted := new[len(kept) :]) and (each.value == wanted[0] or left <= len(wanted)):
                    kept.append((each, wanted[0]))
            added = [("", value) for value in new[len(kept) :]]
        parts = [each.lead + self.edit(each.text, each.value, value, depth + 1) + each.trail for each, value in kept]
        parts += [self._line(depth + 1) + key + self._written(value, depth + 1) for key, value in added]
        return text[0] + ",".join(parts).rstrip() + closing

    def _line(self, depth: int) -> str:
        return self.newline + self.indent * depth

    def _written(self, value: Any, depth: int) -> str:
        return _dump(value, self.indent).replace("\n", self._line(depth))


def _dump(value: Any, indent: str | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


def _members(text: str) -> tuple[list[_Member], str]:
    """Those of an object or a list that is not empty, and the text after the last."""
    members: list[_Member] = []
    at = 0
    while not members or text[at] == ",":
        start, key = _past(_SPACE, text, at + 1), None
        if text[0] == "{":
            key, start = _decode(text, start)
            start = _past(_COLON, text, start)
        value, end = _decode(text, start)
        lead, at = text[at + 1 : start], _past(_SPACE, text, end)
        members.append(_Member(lead, key, value, text[start:end], text[end:at] if text[at] == "," else ""))
    return members, text[end:]


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
