"""A client whose sessions lie in one database needs only `holds_sources` and `sources`."""

import sqlite3
from contextlib import closing
from functools import partial

from readings import SAMPLES

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.registry import client_named


def run(path, sql, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql, values).fetchall()


def sessions_in(path):
    for session, stamp in run(path, "SELECT session, count(*) FROM items GROUP BY session"):
        items = partial(run, path, "SELECT id, line FROM items WHERE session = ? ORDER BY id", session)
        yield ItemSource("mcp", Identity(session), str(stamp), items)


def test_each_session_is_imported_and_a_new_item_is_no_rewrite(jcr, home, monkeypatch):
    monkeypatch.setattr(client_named("mcp"), "holds_sources", lambda path: path.name == "store.db")
    monkeypatch.setattr(client_named("mcp"), "sources", sessions_in)
    (home / "data").mkdir()
    store, (call, result) = home / "data" / "store.db", SAMPLES["mcp"].read_bytes().splitlines(keepends=True)
    run(store, "CREATE TABLE items (session, id, line)")
    run(store, "INSERT INTO items VALUES ('one', 'a', ?), ('two', 'a', ?)", call, call)
    jcr("import", store.parent)
    run(store, "INSERT INTO items VALUES ('one', 'b', ?)", result)
    jcr("import", store.parent)
    calls = jcr.rows("SELECT session_id, outcome FROM tool_calls ORDER BY session_id")
    assert calls == [("one", "error"), ("two", "no_result")]
    assert jcr.column("SELECT rewritten FROM sessions") == [0, 0]
