"""Finds the content of a line behind what tools put before it: a line's number, a diff's mark, a comment's sign."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from jcr_ledger.privacy.spans import any_of, pattern

_NUMBER = any_of(
    rb" *+[0-9]++(?:\xe2\x86\x92|\t| ?\||[:-](?![0-9]{2}\b))",  # `12→`, `12:`, and `12-` for grep's context.
    rb"[\w./-]{1,160}?(?::[0-9]++:|-[0-9]++-(?![0-9]{2}\b))",  # grep, with the file's name.
    rb"[\w./-]{0,160}\.[a-z]{2,10}:(?=\w+=| {2})",
    rb"[\w.-]++ ++\|(?= )",  # Docker Compose's log.
)
_MARGIN = pattern(_NUMBER, rb"?(?P<indent>(?:[-+]|[<>](?= ))?[ \t]*+(?:(?:[-+*#]|//)[ \t]++){0,3})")
_FAR = 400


class Line(NamedTuple):
    """The content is from `start` to `end`. `column` is its indentation, in which a list's dash counts as a space."""

    start: int
    end: int
    column: int
    is_item: bool


def line_at(text: bytes, start: int) -> Line:
    """The line that begins at `start`."""
    end = text.find(b"\n", start)
    end = len(text) if end < 0 else end
    margin = _MARGIN.match(text, start, end)
    assert margin is not None
    while end > margin.end() and text[end - 1] in b" \t\r":
        end -= 1
    return Line(margin.end(), end, len(margin["indent"]), margin["indent"].endswith(b"- "))


def content_before(text: bytes, at: int) -> tuple[bytes, int]:
    """What stands between the margin and `at`, and the line's indentation."""
    start = max(text.rfind(b"\n", max(0, at - _FAR), at) + 1, at - _FAR, 0)
    margin = _MARGIN.match(text, start, at)
    assert margin is not None
    return text[margin.end() : at], len(margin["indent"])


def lines_after(text: bytes, at: int, most: int) -> Iterator[Line]:
    """The next few lines with content. There are none if the line of `at` goes on for long."""

    def lines() -> Iterator[Line]:
        end = at
        while (end := text.find(b"\n", end, end + _FAR)) >= 0:
            yield (line := line_at(text, end + 1))
            end = line.end

    return (line for line in islice(lines(), most) if line.end > line.start)


def lines_before(text: bytes, at: int, most: int) -> Iterator[Line]:
    """The same, going up."""
    end = text.rfind(b"\n", max(0, at - _FAR), at)
    for _ in range(most):
        if end < 0:
            return
        end = text.rfind(b"\n", 0, end)
        if (line := line_at(text, end + 1)).end > line.start:
            yield line
