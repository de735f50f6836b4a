"""A second verifier, written from docs/format.md with none of the product's logic."""

import json
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing
from hashlib import sha256

import msgspec
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from histories import write_shop

from jcr_ledger.compression import zstd

AS_THEY_ARE = "event_id session_id verb intent actor timestamp parent_event_id tool_name previous_event_hash"
IN_EXT = """reading client agent_id mcp_server call_id model outcome exit_code input_tokens output_tokens
    cache_read_tokens cache_write_tokens step_key weight relayed source_id version line size"""
IN_SESSION_DIGEST = "first_seq last_seq reading notes made_at plain_digest text_digest"
TYPES = {"J": "judgment", "D": "delegation", "V": "verification", "T": "termination"}


def present(row, names):
    return {name: row[name] for name in names.split() if row[name] is not None}


def named(digest):
    return digest and f"sha256:{digest.hex()}"


def event_object(row):
    ours = {"format": 1, "text_digest": named(row["text_digest"]), "data": row["data"] and json.loads(row["data"])}
    return {
        **{name: row[name] for name in AS_THEY_ARE.split()},
        **dict.fromkeys(["failure_code", "redacted_input_preview", "redacted_output_preview", "event_hash"]),
        "event_type": TYPES[row["verb"]],
        "nonce": row["event_id"],
        "subject": row["tool_name"] or row["agent_id"] or row["session_id"],
        "delegation_chain": ["Human"] * (row["actor"] == "human")
        + [*present(row, "parent_event_id tool_name").values()],
        "authority_scope": present(row, "basis decided_by permission_mode"),
        "tool_input_digest": named(row["input_digest"]),
        "tool_output_digest": named(row["output_digest"]),
        "verification_state": {"ok": "passed", "error": "failed"}.get(row["outcome"], "unchecked"),
        "validation_result": {"failure_codes": [], "valid": True, "warnings": []},
        "signature": {"alg": None, "kid": None, "value": None},
        "evidence_refs": [],
        "ext_crit": [],
        "ext": {"jcr_ledger": present(row, IN_EXT) | present(ours, "format text_digest data")},
    }


def root_of(entries):
    if len(entries) == 1:
        return sha256(b"\0" + entries[0]).digest()
    half = 1 << (len(entries) - 1).bit_length() - 1
    return sha256(b"\1" + root_of(entries[:half]) + root_of(entries[half:])).digest()


def check_content(db, event):
    def beside(sql):
        return [list(row) for row in db.execute(sql, (event["seq"],))]

    ((salt, text, cwd),) = beside("SELECT salt, text, cwd FROM texts WHERE seq = ?")
    details = beside("SELECT kind, label, value, line FROM details WHERE seq = ? ORDER BY n")
    assert sha256(salt + rfc8785.dumps([text, cwd, details])).digest() == event["text_digest"]
    if event["intent"] == "snapshot":
        ((data,),) = beside("SELECT data FROM chunks WHERE seq = ?")
        ((_, *columns, marks),) = beside("SELECT * FROM snapshots WHERE seq = ?")
        assert sha256(salt + zstd.decompress(data)).digest() == event["output_digest"]
        assert sha256(rfc8785.dumps([*columns, b64encode(marks).decode()])).digest() == event["input_digest"]
    else:
        assert sha256(salt + text.encode()).digest() == (event["input_digest"] or event["output_digest"])


def check_derived(db, schema, event):
    def rows(table, block):
        columns = db.execute(f"PRAGMA table_info({table})").fetchall()
        order = ", ".join(column["name"] for column in sorted(columns, key=lambda column: column["pk"]) if column["pk"])
        if (columns[0]["name"] == "seq") != (block["first_seq"] > 0):
            return None
        where = "session_id = :session_id"
        if block["first_seq"]:
            steps = f"{where} AND reading = :reading AND seq BETWEEN :first_seq AND :last_seq"
            where = f"seq IN (SELECT seq FROM events WHERE {steps})"
        return [dict(row) for row in db.execute(f"SELECT * FROM {table} WHERE {where} ORDER BY {order}", dict(block))]

    session = event["session_id"].removeprefix("ledger:derived:")
    blocks = db.execute("SELECT * FROM summary_blocks WHERE session_id = ? ORDER BY first_seq", (session,)).fetchall()
    for block in blocks:
        plain, text = {}, {}
        for table, text_columns in sorted(schema["tables"].items()):
            if (found := rows(table, block)) is not None:
                plain[table] = [[row[name] for name in row if name not in text_columns] for row in found]
                if text_columns:
                    text[table] = [[row[name] for name in row if name in text_columns] for row in found]
        assert sha256(msgspec.msgpack.encode(plain)).digest() == block["plain_digest"]
        assert sha256(block["salt"] + msgspec.msgpack.encode(text)).digest() == block["text_digest"]
    listed = [[block[name] for name in IN_SESSION_DIGEST.split()] for block in blocks]
    assert named(sha256(msgspec.msgpack.encode(listed)).digest()) == json.loads(event["data"])["digest"]


def test_the_documented_format_is_the_real_one(jcr):
    jcr("import", write_shop())
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.row_factory = sqlite3.Row
        events, heads, entries = db.execute("SELECT * FROM events ORDER BY seq").fetchall(), {}, []
        for event in events:
            entries.append(sha256(rfc8785.dumps(event_object(event))).digest())
            assert event["event_hash"] == named(entries[-1])
            assert event["previous_event_hash"] == heads.get((event["session_id"], event["reading"]))
            heads[event["session_id"], event["reading"]] = event["event_hash"]
            if event["text_digest"]:
                check_content(db, event)

        (schema,) = (json.loads(event["data"]) for event in events if event["session_id"] == "ledger:schema")
        objects = db.execute("SELECT name, type, sql FROM sqlite_master WHERE sql IS NOT NULL")
        assert schema["objects"] == {name: [kind, sha256(sql.encode()).hexdigest()] for name, kind, sql in objects}
        newest = {event["session_id"]: event for event in events if event["intent"] == "derivation"}
        assert len(newest) == 3
        for event in newest.values():
            check_derived(db, schema, event)

    text, _, signature = jcr("checkpoint").stdout.partition("\n\n")
    origin, _, key = json.loads(events[0]["data"])["key"].split("+", 2)
    assert text.split("\n") == [origin, str(len(events)), b64encode(root_of(entries)).decode()]
    Ed25519PublicKey.from_public_bytes(b64decode(key)[1:]).verify(
        b64decode(signature.split()[2])[4:], f"{text}\n".encode()
    )
