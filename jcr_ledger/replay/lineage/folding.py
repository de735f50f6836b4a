"""Keeping a large tree to about a screen: long lists are bundled, and only what matters most starts open."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from math import isqrt

from jcr_ledger.plurals import count_of
from jcr_ledger.replay.lineage.node import Node

_MAX_CHILDREN = 16
# How many rows may be in sight at first, and how many if that shows more of what was flagged or refused.
_OPEN_ROWS, _URGENT_ROWS = 13, 19


def bundle_and_total(node: Node) -> None:
    """Bundle long lists, and give each node the calls below it."""
    for child in node.children:
        bundle_and_total(child)
    while len(node.children) > _MAX_CHILDREN:
        node.children = list(_bundles(node))
    _absorb(node)


def _absorb(node: Node) -> None:
    for child in node.children:
        node.calls |= child.calls
        node.is_flagged |= child.is_flagged
    worst = node.tone
    first_worst = next((event_id for event_id, tone in node.calls.items() if tone == worst), None)
    node.anchor = node.anchor or first_worst or next((child.anchor for child in node.children), None)


def _bundles(node: Node) -> Iterator[Node]:
    size = min(_MAX_CHILDREN, isqrt(len(node.children)) + 1)
    for start in range(0, len(node.children), size):
        members = node.children[start : start + size]
        kinds = {member.kind for member in members}
        noun = kinds.pop() if len(kinds) == 1 else "item"
        numbers = [member.number for member in members if member.number]
        is_run = noun == "prompt" and len(numbers) > 1
        label = f"Prompts {numbers[0]} to {numbers[-1]}" if is_run else count_of(len(members), noun)
        _absorb(bundle := Node("group", label, children=members))
        yield bundle


def unfold(root: Node) -> None:
    """Open as much as fits on a screen: first the way to what was flagged or refused, then the upper levels."""
    order, rows = count(), 1
    waiting = [(False, False, 0, next(order), root)]
    while waiting:
        *_, depth, _, node = heappop(waiting)
        room = _URGENT_ROWS if node.is_flagged or node.tone == "denied" else _OPEN_ROWS
        if node is root or rows + len(node.children) - 1 <= max(rows, room):
            node.is_open, rows = True, rows + max(0, len(node.children) - 1)
            for child in node.children:
                heappush(waiting, (not child.is_flagged, child.tone != "denied", depth + 1, next(order), child))
