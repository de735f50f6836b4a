"""Where each box stands. When a node is folded, graph.js works out the heights again by the same rule."""

from dataclasses import dataclass

from jcr_ledger.replay.lineage.node import HEIGHT, LINE, Node

# In pixels: between columns, between rows, and the most that a parent stands below its first child.
_GAP, _SPACE, _DROP = 36, 8, 250
GRID = {"gap": _GAP, "space": _SPACE, "drop": _DROP, "height": HEIGHT, "line": LINE}


@dataclass
class Lineage:
    # Each node with its parent's place in this list, and whether it is in sight. Parents come first.
    nodes: list[tuple[Node, int | None, bool]]
    width: int
    height: float


def lay_out(root: Node) -> Lineage:
    nodes: list[tuple[Node, int | None, bool]] = []

    def walk(node: Node, x: int, parent: int | None, is_seen: bool) -> None:
        # A node's column does not depend on what is folded, so those out of sight get theirs too.
        node.x, place = x, len(nodes)
        nodes.append((node, parent, is_seen))
        for child in node.children:
            walk(child, x + node.width + _GAP, place, is_seen and node.is_open)

    walk(root, 0, None, True)
    return Lineage(nodes, max(node.x + node.width for node, _, is_seen in nodes if is_seen), _stack(root, 0))


def _stack(node: Node, top: float) -> float:
    """Place a node and all in sight under it from `top` down, and give the next free height.

    A parent stands level with the middle of its children, or near the first of many.
    """
    node.y = bottom = top
    if node.is_open and node.children:
        for child in node.children:
            bottom = _stack(child, bottom)
        first, last = node.children[0].y, node.children[-1].y
        node.y = min((first + last) / 2, first + _DROP)
    return max(bottom, node.y + node.height + _SPACE)
