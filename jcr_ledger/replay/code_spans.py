"""Transcript text in Markdown, where it must stay text."""

import re

from jcr_ledger.replay.markup import visible


def ticks_around(text: str, at_least: int) -> str:
    return "`" * max(at_least, max(map(len, re.findall("`+", text)), default=0) + 1)


def as_code(text: str | None) -> str:
    line = " ".join(visible(text or "").split()) or "?"
    padding = " " if "`" in line else ""
    return f"{ticks_around(line, 1)}{padding}{line}{padding}{ticks_around(line, 1)}"
