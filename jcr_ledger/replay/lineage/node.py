"""One box of the graph: what it stands for, what it says, and how large it is."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import wrap

from jcr_ledger.plurals import count_of
from jcr_ledger.replay import wording

# In pixels: a box with one line of caption, each further line, and a wide letter of the caption.
HEIGHT, LINE, _CAPTION_LETTER = 42, 14, 5.6
# Deeper subagents or grants are drawn side by side, so that no walk of the tree runs out of stack.
MAX_DEPTH = 40
_WIDTHS = {
    "human": 92,
    "prompt": 250,
    "agent": 136,
    "subagent": 190,
    "server": 150,
    "tool": 136,
    "group": 150,
    "holder": 330,
}
_LEAF_WIDTH = 220
_CODE = ("call", "file", "host", "holder")
_TROUBLE = ("denied", "error", "interrupted")
_URGENCY = (*_TROUBLE, "no_result", "unrecorded", "ok")
_GRANT_TONES: dict[str | None, str] = {"held": "ok", "ended": "error", "expired": "interrupted"}


@dataclass(eq=False)
class Node:
    kind: str
    label: str
    note: str = ""
    # The step that it links to: the first of the most urgent below it.
    anchor: str | None = None
    # The tone of each call that it stands for, by event id.
    calls: dict[str, str] = field(default_factory=dict)
    is_flagged: bool = False
    # Of a prompt that a person typed.
    number: int | None = None
    # Of a declared grant.
    status: str | None = None
    children: list["Node"] = field(default_factory=list)
    is_open: bool = False
    x: int = 0
    y: float = 0

    @property
    def width(self) -> int:
        return _WIDTHS.get(self.kind, _LEAF_WIDTH)

    @cached_property
    def lines(self) -> list[str]:
        """The caption as it is drawn. A grant's scope is what the reader came for, so it is wrapped and never cut."""
        room = int((self.width - 20) / _CAPTION_LETTER)
        return wrap(self.caption, room) if self.kind == "holder" else [wording.opening(self.caption, room)]

    @property
    def height(self) -> int:
        return HEIGHT + LINE * max(0, len(self.lines) - 1)

    @property
    def is_problem(self) -> bool:
        return self.is_flagged or self.tone in _TROUBLE

    @cached_property
    def tones(self) -> list[tuple[str, int]]:
        """How many of its calls ended in each way, the worst first. Ask once all are counted."""
        counts = Counter(self.calls.values())
        return [(tone, counts[tone]) for tone in _URGENCY if counts[tone]]

    @property
    def tone(self) -> str:
        return self.tones[0][0] if self.calls else _GRANT_TONES.get(self.status, "none")

    @property
    def is_code(self) -> bool:
        return self.kind in _CODE

    @property
    def caption(self) -> str:
        if self.kind in ("call", "holder") or not self.calls:
            return self.note
        if self.kind in ("file", "host"):
            if len(self.calls) == 1:
                return f"{self.note} · {wording.tone_words(self.tone)}"
            outcomes = (f"{number} {wording.tone_words(tone)}" for tone, number in self.tones)
            return f"{self.note} · {', '.join(outcomes)}"
        if self.kind == "subagent" and not self.children:
            return self.note
        worst, number = self.tones[0]
        total = sum(len(child.calls) for child in self.children) if self.kind == "subagent" else len(self.calls)
        trouble = f"{number} {wording.tone_words(worst)}" if worst in _TROUBLE and self.kind != "human" else ""
        return " · ".join(filter(None, (self.note, count_of(total, "call"), trouble)))

    def bar(self, length: int) -> Iterator[tuple[str, float, float]]:
        """Each tone's start and length in a bar. One failure in a thousand calls still shows."""
        start, spare = 0.0, length - 4 * len(self.tones)
        for tone, number in reversed(self.tones):
            share = 4 + spare * number / len(self.calls)
            yield tone, round(start, 1), round(share, 1)
            start += share
