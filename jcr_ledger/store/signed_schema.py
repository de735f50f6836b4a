"""The schema event, which says how a ledger is to be read: its format, its schema objects and its derivation."""

import sqlite3
from hashlib import sha256
from pathlib import Path

import msgspec

from jcr_ledger.errors import TamperedError
from jcr_ledger.record.vocabulary import OWN_READING, SCHEMA_CHAIN
from jcr_ledger.store.database import Definitions, definitions, definitions_in, record_script
from jcr_ledger.store.proofs import proven_event
from jcr_ledger.trust.notes import Checkpoint

# The type of each object, and the SHA-256 of its SQL.
Objects = dict[str, tuple[str, str]]

_SCHEMA_EVENTS = "session_id = ? AND reading = ?"
_NEWEST = f"SELECT data FROM events WHERE {_SCHEMA_EVENTS} ORDER BY seq DESC LIMIT 1"


class Schema(msgspec.Struct):
    format: int
    derivation: int
    objects: Objects
    # Each table of derived rows, with those of its columns that hold free text.
    tables: dict[str, list[str]]

    def faults(self, db: sqlite3.Connection) -> list[str]:
        """How the file's schema differs from this, leaving out what a user may add: tables, views and indexes."""
        found = digests_of(definitions(db))
        faults = [
            f"{kind} {name} {'was changed' if name in found else 'is missing'}"
            for name, (kind, digest) in self.objects.items()
            if found.get(name) != (kind, digest)
        ]
        added = (name for name, (kind, _) in found.items() if kind == "trigger" and name not in self.objects)
        faults += [f"trigger {name} was added" for name in added]
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) != self.format:
            faults.append(f"user_version is {version}, and the signed format is {self.format}")
        return faults


def digests_of(objects: Definitions) -> Objects:
    return {name: (kind, sha256(str(sql).encode()).hexdigest()) for name, (kind, sql) in objects.items()}


def record_definitions() -> Definitions:
    return definitions_in(record_script())


def has_record(db: sqlite3.Connection) -> bool:
    """Our queries mean nothing against other tables, and a view in a table's place could run for ever."""
    found = definitions(db)
    return all(found.get(name, ("",))[0] == kind for name, (kind, _) in record_definitions().items() if kind == "table")


def claimed_schema(db: sqlite3.Connection) -> Schema:
    """What the newest schema event says, unproved."""
    row = db.execute(_NEWEST, (SCHEMA_CHAIN, OWN_READING)).fetchone()
    return _parsed(row[0]) if row else format_1_schema()


def claimed_data(db: sqlite3.Connection) -> dict[str, object]:
    """The whole of that event, in which the derivation also names its inputs."""
    row = db.execute(_NEWEST, (SCHEMA_CHAIN, OWN_READING)).fetchone()
    return msgspec.json.decode(row[0], type=dict[str, object]) if row else {}


def proven_schema(db: sqlite3.Connection, checkpoint: Checkpoint) -> Schema:
    """The signed schema, if the file has it."""
    found = proven_event(db, checkpoint, _SCHEMA_EVENTS, SCHEMA_CHAIN, OWN_READING)
    schema = _parsed(found[1].data) if found else format_1_schema()
    if faults := schema.faults(db):
        raise TamperedError(faults[0], "schema_changed")
    return schema


def format_1_schema() -> Schema:
    """A ledger with no schema event has the one schema that 0.1.0 wrote."""
    objects = (Path(__file__).with_name("format1") / "objects.json").read_bytes()
    return Schema(1, 0, msgspec.json.decode(objects, type=Objects), {})


def _parsed(data: object) -> Schema:
    try:
        schema = msgspec.json.decode(str(data), type=Schema)
    except msgspec.DecodeError as error:
        raise TamperedError(f"the schema event cannot be read: {error}", "schema_changed") from None
    # These names go into SQL.
    are_tables = all(name.isidentifier() and schema.objects.get(name, ("",))[0] == "table" for name in schema.tables)
    if not are_tables or not digests_of(record_definitions()).items() <= schema.objects.items():
        raise TamperedError("the schema event does not describe a ledger", "schema_changed")
    return schema
