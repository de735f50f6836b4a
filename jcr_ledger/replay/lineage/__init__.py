"""A session as a tree, from the person to the files and hosts, folded and laid out to be read."""

from jcr_ledger.replay.lineage.calls import EDGES_SQL, CallTree
from jcr_ledger.replay.lineage.folding import bundle_and_total, unfold
from jcr_ledger.replay.lineage.grants import add_grants
from jcr_ledger.replay.lineage.layout import GRID, Lineage, lay_out
from jcr_ledger.replay.session import Replay

__all__ = ["EDGES_SQL", "GRID", "lineage"]


def lineage(replay: Replay) -> Lineage:
    root = CallTree(replay).build()
    add_grants(replay, root)
    bundle_and_total(root)
    unfold(root)
    return lay_out(root)
