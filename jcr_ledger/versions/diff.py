"""What happened between two states of a source, line by line."""

from bisect import bisect_left
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from jcr_ledger.clients.lines import Line
from jcr_ledger.clients.records import Json
from jcr_ledger.clients.registry import format_named
from jcr_ledger.versions.align import align, pair_up
from jcr_ledger.versions.sides import Side

VERDICTS = ("identical", "append-only", "history-rewritten")
_MAX_FIELDS = 20


@dataclass
class Change:
    """`kind` is `removed`, `added`, `changed` or `moved`. Texts are filled in only for the changes that are shown."""

    kind: str
    old: Line | None
    new: Line | None
    old_text: bytes | None = None
    new_text: bytes | None = None


@dataclass
class Diff:
    old: Side
    new: Side
    old_lines: list[Line]
    new_lines: list[Line]
    changes: list[Change] = field(default_factory=list)
    verdict: str = "identical"

    def counts(self) -> dict[str, int]:
        counted = Counter(change.kind for change in self.changes)
        return {kind: counted[kind] for kind in ("removed", "added", "changed", "moved")}

    def with_texts(self, changes: list[Change]) -> list[Change]:
        by_old = {change.old.number: change for change in changes if change.old}
        by_new = {change.new.number: change for change in changes if change.new}
        for number, _, text in self.old.rows() if by_old else ():
            if number in by_old:
                by_old[number].old_text = text and _content(text)
        for number, _, text in self.new.rows() if by_new else ():
            if number in by_new:
                by_new[number].new_text = text and _content(text)
        return changes


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)


def _content(text: bytes) -> bytes:
    return text.removeprefix(BOM_UTF8).rstrip(b"\r\n")


def first_record(format_name: str, text: bytes | None) -> Json:
    return next(iter(format_named(format_name).reader.parse(text or b"").records), {})


def _lines(side: Side) -> Iterator[Line]:
    for number, mark, text in side.rows():
        if text is None:
            yield Line(number, mark)
            continue
        content = _content(text)
        label = format_named(side.format).reader.label(first_record(side.format, content))
        yield Line(number, mark, sha256(content).digest()[:12], text.replace(content, b"", 1), label)


def _identities(lines: list[Line], marks_compare: bool) -> list[Hashable]:
    """Lines are the same if their marks are, which tells apart even those that redaction makes alike.

    Where a mark is missing or covers another line ending, the text decides.
    """
    by_mark: dict[bytes, Hashable] = {}
    first_with_text: dict[bytes, tuple[Line, Hashable]] = {}
    identities = []
    for number, line in enumerate(lines):
        identity = by_mark.get(line.mark or b"", number)
        if line.digest:
            twin, twins_identity = first_with_text.setdefault(line.digest, (line, identity))
            marks_differ = marks_compare and twin.mark and line.mark and twin.wrapping == line.wrapping
            if identity == number and not marks_differ:
                identity = twins_identity
        if line.mark:
            by_mark[line.mark] = identity
        identities.append(identity)
    return identities


def compare(old: Side, new: Side) -> Diff:
    diff = Diff(old, new, list(_lines(old)), list(_lines(new)))
    a, b = diff.old_lines, diff.new_lines
    identities = _identities(a + b, old.key_id == new.key_id)
    a_ids, b_ids = identities[: len(a)], identities[len(a) :]
    kept = align(a_ids, b_ids)
    a_kept, b_kept = [i for i, _ in kept], [j for _, j in kept]
    gone, come = set(range(len(a))) - set(a_kept), set(range(len(b))) - set(b_kept)

    def pair_as(kind: str, a_keys: list[Hashable], b_keys: list[Hashable]) -> None:
        for i, j in pair_up(a_keys, b_keys, sorted(gone), sorted(come)):
            diff.changes.append(Change(kind, a[i], b[j]))
            gone.remove(i)
            come.remove(j)

    def in_place(key: Callable[[Line], Hashable], lines: list[Line], anchors: list[int]) -> list[Hashable]:
        """With no id, a line is known by where it stands among the unchanged ones."""
        return [
            (bisect_left(anchors, at), key(line)) if line.digest and not line.label.id else None
            for at, line in enumerate(lines)
        ]

    pair_as("moved", a_ids, b_ids)
    pair_as("changed", [line.label.id for line in a], [line.label.id for line in b])
    pair_as("changed", in_place(_kind_and_time, a, a_kept), in_place(_kind_and_time, b, b_kept))
    diff.changes += [Change("removed", a[i], None) for i in gone] + [Change("added", None, b[j]) for j in come]
    diff.changes.sort(key=lambda change: (line.number if (line := change.old or change.new) else 0, not change.old))
    is_extended = b_ids[: len(a_ids)] == a_ids
    diff.verdict = "history-rewritten" if not is_extended else "append-only" if come else "identical"
    return diff


def _kind_and_time(line: Line) -> Hashable:
    return line.label.type, line.label.time


def changed_fields(old: Any, new: Any) -> list[tuple[str, Any, Any]]:
    """The path and both values of each field in which two records differ."""
    found: list[tuple[str, Any, Any]] = []
    stack = [("", old, new)]
    while stack and len(found) < _MAX_FIELDS:
        path, before, after = stack.pop()
        if isinstance(before, dict) and isinstance(after, dict):
            stack += [(f"{path}.{key}", before.get(key), after.get(key)) for key in reversed({**before, **after})]
        elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
            stack += [(f"{path}[{at}]", before[at], after[at]) for at in reversed(range(len(before)))]
        elif before != after:
            found.append((path.removeprefix("."), before, after))
    return found
