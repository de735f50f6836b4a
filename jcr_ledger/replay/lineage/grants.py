"""The tree of declared authority: each grant hangs under the one that it was made from."""

import msgspec

from jcr_ledger.jep.grants import grants_of
from jcr_ledger.jep_format.authority import PARENT, Authority
from jcr_ledger.jep_format.declared import Declared
from jcr_ledger.replay.lineage.node import MAX_DEPTH, Node
from jcr_ledger.replay.session import Replay

_SOURCE = "SELECT source_id, version, line FROM events WHERE event_id = ?"


def add_grants(replay: Replay, root: Node) -> None:
    authority = Authority()
    # Each node with its depth: by the hash of its declared event, and by the name of a giver who holds no grant.
    by_hash: dict[str, tuple[Node, int]] = {}
    givers: dict[str, tuple[Node, int]] = {}
    for grant in grants_of(replay.db, replay.id):
        holder, giver = (replay.clean(grant[name]) or "(not kept)" for name in ("holder", "granted_by"))
        event = _declared(replay, grant["event_id"])
        above = by_hash.get(_parent_hash(authority, event)) if event else None
        if not above and giver != holder and giver not in givers:
            root.children.append(node := Node("holder", giver))
            givers[giver] = node, 1
        parent, depth = above or (givers[giver] if giver != holder else (root, 0))
        note = " · ".join(filter(None, (grant["status"], replay.clean(grant["scope_text"]))))
        parent.children.append(node := Node("holder", holder, note, grant["event_id"], status=grant["status"]))
        if event:
            authority.add(event)
            by_hash[event.event_hash] = (node, depth + 1) if depth < MAX_DEPTH else (parent, depth)


def _declared(replay: Replay, event_id: str) -> Declared | None:
    """The event as it was declared, if its line was kept."""
    line = replay.values.line(*replay.db.execute(_SOURCE, (event_id,)).fetchone())
    try:
        return msgspec.json.decode(line[1], type=Declared) if line else None
    except msgspec.DecodeError:
        return None


def _parent_hash(authority: Authority, event: Declared) -> str:
    """A delegation names its parent. A judgment does not, and rests on a grant of its actor's that allows it."""
    if event.event_type == "D":
        return str(event.intent.get(PARENT))
    parent = authority.parent_for(event)
    return parent.event_hash if parent else ""
