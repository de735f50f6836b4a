"""Derived rows under signed digests. Nothing here knows how the rows were worked out, so it checks any release's.

A session's rows are cut into blocks. Block 0 has those of the tables that start with `session_id`. Each other block
has, of the tables that start with `seq`, the rows for a run of the session's steps. With M for MessagePack:

    plain_digest = SHA-256(M({table: [the row without its text columns, ...]}))    tables by name, rows by primary key
    text_digest  = SHA-256(salt || M({table: [the row's text columns, ...]}))
    session's    = SHA-256(M([[first_seq, last_seq, reading, notes, made_at, plain_digest, text_digest], ...]))

The last is in the newest event of the chain `ledger:derived:<session>`.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from jcr_ledger.errors import TamperedError
from jcr_ledger.record.event import canonical_json
from jcr_ledger.record.texts import SALT_BYTES
from jcr_ledger.record.vocabulary import DERIVED_CHAIN, OWN_READING
from jcr_ledger.store.absent import is_block_absent
from jcr_ledger.store.chunks import is_salt
from jcr_ledger.store.database import insert_rows, quoted
from jcr_ledger.store.proofs import proven_event
from jcr_ledger.store.signed_schema import Schema
from jcr_ledger.trust.notes import Checkpoint

Row = tuple[Any, ...]
Rows = dict[str, list[Row]]

_encode = msgspec.msgpack.Encoder().encode
_STEPS = "e.session_id = :session_id AND e.reading = :reading AND e.seq BETWEEN :first_seq AND :last_seq"


class Block(NamedTuple):
    """A row of `summary_blocks`. `notes` is what the derivation needs to go on from here. It holds no free text."""

    session_id: str
    first_seq: int
    last_seq: int
    reading: int
    notes: bytes
    # How many events the ledger had by then, which tells a push what is new.
    made_at: int = 0
    # Empty in a clone that did not get the block's text.
    salt: bytes = b""
    plain_digest: bytes = b""
    text_digest: bytes = b""


class _Table(NamedTuple):
    by_step: bool
    select: str
    delete: str
    columns: list[str]
    key: list[int]
    plain: list[int]
    text: list[int]
    # The types that SQLite gives back unchanged, column by column.
    types: list[set[type]]


def session_data(blocks: Sequence[Block]) -> dict[str, object]:
    """What a derivation event says."""
    listed = [(b.first_seq, b.last_seq, b.reading, b.notes, b.made_at, b.plain_digest, b.text_digest) for b in blocks]
    return {"digest": f"sha256:{sha256(_encode(listed)).hexdigest()}"}


def changed(session_id: str, seq: int | None = None) -> TamperedError:
    return TamperedError(f"the summary of session {session_id} was changed", "summary_mismatch", seq)


class Blocks:
    """Every table is named with `main.`, because a reader's connection may hide it behind a newer one."""

    def __init__(self, db: sqlite3.Connection, schema: Schema) -> None:
        self._db = db
        self.tables = {name: _describe(db, name, text) for name, text in sorted(schema.tables.items())}

    def signed(self, session_id: str, data: str | None) -> list[Block]:
        """A session's blocks in order, if they are those that its newest derivation event has as `data`."""
        sql = f"SELECT {', '.join(Block._fields)} FROM main.summary_blocks WHERE session_id = ? ORDER BY first_seq"
        blocks = [Block(*row) for row in self._db.execute(sql, (session_id,))]
        if data != (canonical_json(session_data(blocks)) if blocks else None):
            raise changed(session_id)
        return blocks

    def proven(self, checkpoint: Checkpoint, session_id: str) -> list[Block]:
        chain = DERIVED_CHAIN + session_id
        found = proven_event(self._db, checkpoint, "session_id = ? AND reading = ?", chain, OWN_READING)
        return self.signed(session_id, found[1].data if found else None)

    def rows(self, block: Block) -> Rows:
        """The block's rows as they are stored."""
        values = block._asdict()
        return {name: self._db.execute(table.select, values).fetchall() for name, table in self._tables_of(block)}

    def checked_rows(self, block: Block) -> Rows:
        rows = self.rows(block)
        if not self._holds(block, rows):
            raise changed(block.session_id)
        return rows

    def _holds(self, block: Block, rows: Rows) -> bool:
        if is_salt(block.salt):
            return self._sealed(block, rows) == block
        if block.salt != b"" or not is_block_absent(self._db, block.text_digest):
            return False
        plain, text = self.split(block, rows)
        has_text = any(value is not None for each in text.values() for row in each for value in row)
        return not has_text and sha256(_encode(plain)).digest() == block.plain_digest

    def add(self, block: Block, rows: Rows) -> Block:
        """The digests cover the rows as given. Reading them back would sign any that someone had put there before."""
        in_order = {
            name: sorted(rows.get(name, ()), key=itemgetter(*table.key)) for name, table in self._tables_of(block)
        }
        for name, each in in_order.items():
            _check_types(name, each, self.tables[name].types)
            insert_rows(self._db, name, each)
        block = self._sealed(block._replace(salt=os.urandom(SALT_BYTES)), in_order)
        insert_rows(self._db, "summary_blocks", [block])
        return block

    def remove(self, block: Block) -> Rows:
        """Return the rows. They are checked first, since writing over an edit would destroy the evidence of it."""
        rows = self.checked_rows(block)
        self.delete(block, [name for name in rows if rows[name]])
        return rows

    def delete(self, block: Block, tables: Iterable[str]) -> None:
        values = block._asdict()
        for name in tables:
            self._db.execute(self.tables[name].delete, values)
        self._db.execute("DELETE FROM summary_blocks WHERE session_id = :session_id AND first_seq = :first_seq", values)

    def _tables_of(self, block: Block) -> Iterator[tuple[str, _Table]]:
        return ((name, table) for name, table in self.tables.items() if table.by_step == bool(block.first_seq))

    def split(self, block: Block, rows: Rows) -> tuple[Rows, Rows]:
        """The rows' plain columns, and those that hold text."""
        plain, text = {}, {}
        for name, table in self._tables_of(block):
            plain[name] = _picked(rows[name], table.plain) if table.text else rows[name]
            if table.text:
                text[name] = _picked(rows[name], table.text)
        return plain, text

    def _sealed(self, block: Block, rows: Rows) -> Block:
        plain, text = self.split(block, rows)
        return block._replace(
            plain_digest=sha256(_encode(plain)).digest(), text_digest=sha256(block.salt + _encode(text)).digest()
        )


def _check_types(table: str, rows: list[Row], types: list[set[type]]) -> None:
    """SQLite would store `True` as 1, or 1 as "1", and the signed digest would then never hold."""
    for values, allowed in zip(zip(*rows, strict=True), types, strict=False):
        if not allowed.issuperset(map(type, values)):
            raise TypeError(f"a value in a row of {table} is not of its column's type")


def _picked(rows: list[Row], columns: list[int]) -> list[Row]:
    return list(zip(*[map(itemgetter(at), rows) for at in columns], strict=True)) if rows else []


def _describe(db: sqlite3.Connection, name: str, text: list[str]) -> _Table:
    described = db.execute(f"PRAGMA main.table_info({name})").fetchall()
    columns = [column[1] for column in described]
    key = [number for _, number in sorted((column[5], column[0]) for column in described if column[5])]
    if by_step := columns[:1] == ["seq"]:
        # The first column is `e.seq`, by which the index gives the rows in order without sorting them.
        chosen = ", ".join(["e.seq", *(f"t.{quoted(column)}" for column in columns[1:])])
        select = f"SELECT {chosen} FROM events e CROSS JOIN main.{name} t ON t.seq = e.seq WHERE {_STEPS}"
        where = f"seq IN (SELECT seq FROM events e WHERE {_STEPS})"
    else:
        where = "session_id = :session_id"
        select = f"SELECT * FROM main.{name} WHERE {where}"
    return _Table(
        by_step,
        f"{select} ORDER BY {', '.join(str(at + 1) for at in key) or 1}",
        f"DELETE FROM main.{name} WHERE {where}",
        columns,
        key,
        [at for at, column in enumerate(columns) if column not in text],
        [at for at, column in enumerate(columns) if column in text],
        [{type(None), int if column[2] == "INTEGER" else str} for column in described],
    )
