"""A session's signed blocks, with the notes from which its derivation goes on."""

from bisect import bisect_right
from dataclasses import dataclass, field

import msgspec

from jcr_ledger.derive.agents import Agents
from jcr_ledger.derive.facts import Facts
from jcr_ledger.derive.totals import Totals
from jcr_ledger.store.blocks import Block

encode_notes = msgspec.msgpack.Encoder(order="deterministic").encode
_decode_totals = msgspec.msgpack.Decoder(Totals).decode


class Notes(msgspec.Struct, omit_defaults=True):
    """Those of block 0. Any other block's are its `Totals`."""

    facts: Facts = msgspec.field(default_factory=Facts)
    agents: Agents = msgspec.field(default_factory=Agents)
    # What the rows were worked out under: `Facts.switches`, and the sessions that share steps, by rank.
    switches: str = ""
    family: list[str] = []
    handed_over: set[str] = set()


@dataclass
class StoredSession:
    notes: Notes
    own: Block | None
    blocks: list[Block]
    totals: list[Totals]
    # How many events the ledger had when the rows were last up to date.
    derived_at: int
    # What has to be made again: some blocks by their number, or everything.
    stale: set[int] = field(default_factory=set)
    is_stale: bool = False
    is_unsigned: bool = False

    @classmethod
    def of(cls, signed: list[Block], derived_at: int) -> "StoredSession":
        notes = msgspec.msgpack.decode(signed[0].notes, type=Notes) if signed else Notes()
        return cls(
            notes,
            signed[0] if signed else None,
            signed[1:],
            [_decode_totals(block.notes) for block in signed[1:]],
            derived_at,
        )

    @property
    def last_seq(self) -> int:
        return self.blocks[-1].last_seq if self.blocks else 0

    def mark(self, seq: int) -> None:
        """Have the block made again that holds one of the session's steps, if one does yet."""
        if seq <= self.last_seq:
            self.stale.add(bisect_right(self.blocks, seq, key=lambda block: block.first_seq) - 1)
