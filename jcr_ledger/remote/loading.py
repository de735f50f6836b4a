"""Putting segments into a ledger file. They may hold anything, so `verify` has the last word on the result."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import astuple

from jcr_ledger.errors import LedgerError
from jcr_ledger.record.vocabulary import LEDGER_FORMAT, SOURCE_CHAIN
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.manifest import text_folder
from jcr_ledger.remote.segments import BlockText, RecordSegment, TextSegment
from jcr_ledger.store.absent import TABLES as ABSENT_TABLES
from jcr_ledger.store.blocks import Block, Blocks
from jcr_ledger.store.database import REPLICA_TABLE, definitions, insert_rows, quoted
from jcr_ledger.store.erasures import all_erased
from jcr_ledger.store.proofs import LOWEST_STORED_LEVEL, StoredTree, leaf_of
from jcr_ledger.store.signed_schema import claimed_schema, record_definitions
from jcr_ledger.trust.tree import Frontier

_DEFINITION = re.compile(r"CREATE (?:TABLE|VIEW|(?:UNIQUE )?INDEX) [a-z]\w*\s")
# With any of these, a definition could make us run its code.
_FORBIDDEN = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION)
_BLOCKS = f"SELECT {', '.join(Block._fields)} FROM summary_blocks WHERE session_id = ?"
_OF_SESSION = "SELECT seq FROM events WHERE session_id IN (?, ?)"
_WITH_OR_WITHOUT = """
    SELECT e.seq, t.seq NOTNULL FROM events e LEFT JOIN texts t USING (seq)
    WHERE e.text_digest NOTNULL ORDER BY e.seq
"""


def _authorise(is_view: bool, action: int, *_: str | None) -> int:
    # From 3.46 on, SQLite asks about a view's VALUES as it parses them, though it runs nothing.
    is_forbidden = action in _FORBIDDEN and not (is_view and action == sqlite3.SQLITE_SELECT)
    return sqlite3.SQLITE_DENY if is_forbidden else sqlite3.SQLITE_OK


@contextmanager
def loading(db: sqlite3.Connection) -> Iterator["Loader"]:
    """Inside a transaction. The triggers would refuse text that goes without an erasure, and hash each event twice."""
    triggers = {name: sql for name, (kind, sql) in record_definitions().items() if kind == "trigger"}
    for name in triggers:
        db.execute(f"DROP TRIGGER IF EXISTS {name}")
    for table in ABSENT_TABLES:
        db.execute(f"DROP TABLE IF EXISTS {table}")
    yield Loader(db)
    for sql in triggers.values():
        db.execute(sql)


class Loader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        (size,) = db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()
        self._frontier = Frontier.load(size, StoredTree(db))
        self._blocks = Blocks(db, claimed_schema(db))

    def add_record(self, segment: RecordSegment) -> None:
        db, frontier = self._db, self._frontier
        if segment.events and segment.first_seq != frontier.size + 1:
            raise DamagedError("gap", f"event {segment.first_seq:,} comes after event {frontier.size:,}")
        insert_rows(db, "events", [(seq, *astuple(each)) for seq, each in enumerate(segment.events, segment.first_seq)])
        nodes = frontier.extend([leaf_of(each.event_hash) for each in segment.events])
        insert_rows(db, "tree_nodes", [node for node in nodes if node[0] >= LOWEST_STORED_LEVEL])
        insert_rows(db, "snapshots", [(seq, *astuple(each)) for seq, each in segment.snapshots])
        insert_rows(db, "checkpoints", segment.checkpoints)
        if segment.definitions is not None:
            self._define(segment.definitions)
        for session_id, unchanged in segment.unchanged.items():
            staying = set(unchanged)
            for block in self._stored_blocks(session_id):
                if block.first_seq not in staying:
                    self._blocks.delete(block, self._blocks.rows(block))
        for each in segment.blocks:
            insert_rows(db, "summary_blocks", [each.block])
            for name, rows in each.rows.items():
                table = self._blocks.tables[name]
                columns = ", ".join(quoted(table.columns[at]) for at in table.plain)
                db.executemany(f"INSERT INTO {name} ({columns}) VALUES ({', '.join('?' * len(table.plain))})", rows)

    def _define(self, statements: list[str]) -> None:
        db, schema = self._db, claimed_schema(self._db)
        if schema.format > LEDGER_FORMAT:
            raise LedgerError(f"It has format {schema.format}, and this release reads up to {LEDGER_FORMAT}. Upgrade.")
        for name, (kind, _) in definitions(db).items():
            if name not in record_definitions() and name != REPLICA_TABLE:
                db.execute(f"DROP {kind} IF EXISTS {quoted(name)}")
        db.execute(f"PRAGMA user_version = {schema.format}")
        try:
            for sql in statements:
                if not _DEFINITION.match(sql):
                    raise DamagedError("changed", "its schema has something other than tables, indexes and views")
                db.set_authorizer(partial(_authorise, sql.startswith("CREATE VIEW")))
                db.execute(sql)
        finally:
            db.set_authorizer(None)
        found = definitions(db)
        if any(found.get(name, ("",))[0] != "table" for name in ("summary_blocks", *schema.tables)):
            raise DamagedError("changed", "its schema lacks a derived table")
        self._blocks = Blocks(db, schema)

    def _stored_blocks(self, session_id: str) -> list[Block]:
        return [Block(*row) for row in self._db.execute(_BLOCKS, (session_id,))]

    def remove_text(self, folders: set[str]) -> None:
        """Take out all that came from these folders of the remote."""
        db = self._db
        chains = [chain for (chain,) in db.execute("SELECT DISTINCT session_id FROM events")]
        for session_id in {chain.removeprefix(SOURCE_CHAIN) for chain in chains}:
            if "text" in folders or text_folder(session_id) in folders:
                for table in ("texts", "details", "chunks"):
                    db.execute(
                        f"DELETE FROM {table} WHERE seq IN ({_OF_SESSION})", (session_id, SOURCE_CHAIN + session_id)
                    )
                for block in self._stored_blocks(session_id):
                    _, text = self._blocks.split(block, self._blocks.rows(block))
                    nulls = {name: [(None,) * len(row) for row in rows] for name, rows in text.items()}
                    self._set_block_text(block, BlockText(block.first_seq, block.text_digest, b"", nulls))

    def add_text(self, segment: TextSegment) -> None:
        db = self._db
        insert_rows(db, "texts", [(seq, text.salt, text.text, text.cwd) for seq, text in segment.texts])
        details = [(seq, n, *astuple(each)) for seq, text in segment.texts for n, each in enumerate(text.details)]
        insert_rows(db, "details", details)
        db.executemany("INSERT INTO chunks VALUES (?, ?)", segment.chunks)
        for each in segment.blocks:
            sql = f"{_BLOCKS} AND first_seq = ? AND text_digest = ?"
            # Otherwise a later push made the block again.
            if row := db.execute(sql, (segment.session_id, each.first_seq, each.text_digest)).fetchone():
                self._set_block_text(Block(*row), each)

    def _set_block_text(self, block: Block, text: BlockText) -> None:
        stored = self._blocks.rows(block)
        for name, rows in text.rows.items():
            table = self._blocks.tables[name]
            columns, key = (_equal(table.columns[at] for at in each) for each in (table.text, table.key))
            self._db.executemany(
                f"UPDATE {name} SET {', '.join(columns)} WHERE {' AND '.join(key)}",
                (
                    (*new, *(old[at] for at in table.key))
                    for old, new in zip(stored[name], rows, strict=True)
                    if new != tuple(old[at] for at in table.text)
                ),
            )
        sql = "UPDATE summary_blocks SET salt = ? WHERE session_id = ? AND first_seq = ?"
        self._db.execute(sql, (text.salt, block.session_id, block.first_seq))

    def list_absent_text(self) -> None:
        """For a ledger that is not meant to have all of its text: write down what it lacks."""
        db, ranges = self._db, list(self._absent_ranges())
        blocks = db.execute("SELECT text_digest FROM summary_blocks WHERE salt = x''").fetchall()
        if not ranges and not blocks:
            return
        for table, columns in ABSENT_TABLES.items():
            db.execute(f"CREATE TABLE {table} {columns}")
        insert_rows(db, "absent_texts", ranges)
        insert_rows(db, "absent_blocks", blocks)
        db.execute(
            "INSERT INTO absent_effects SELECT seq, n, kind, label, severity"
            " FROM absent_texts CROSS JOIN summary_effects ON seq BETWEEN first_seq AND last_seq"
        )

    def _absent_ranges(self) -> Iterator[tuple[int, int]]:
        first, last, erased = 0, 0, all_erased(self._db)
        for seq, has_text in self._db.execute(_WITH_OR_WITHOUT):
            if not has_text and seq not in erased:
                first, last = first or seq, seq
            elif first:
                yield first, last
                first = 0
        if first:
            yield first, last


def _equal(columns: Iterable[str]) -> list[str]:
    return [f"{quoted(column)} = ?" for column in columns]
