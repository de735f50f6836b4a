"""A query's whole result as CSV. Datasette's own stops at its row limit without a word."""

import csv
import io
import sqlite3
from collections import defaultdict
from typing import TYPE_CHECKING

from datasette.database import Database
from datasette.utils import InvalidSql, sqlite_timelimit, tilde_decode, validate_sql_select
from datasette.utils.asgi import NotFound, Request, Response

from datasette_plugins.ledgers import ledgers
from jcr_ledger.errors import InputError
from jcr_ledger.replay.spreadsheet import as_cell

if TYPE_CHECKING:
    from datasette.app import Datasette

_BATCH = 1000


async def query_csv(datasette: "Datasette", request: Request) -> Response:
    """The answer is made before any of it is sent, so that a download is whole or is an error."""
    database, canned = (tilde_decode(request.url_vars[part] or "") for part in ("database", "query"))
    query = await datasette.get_canned_query(database, canned, request.actor) if canned else None
    if database not in ledgers(datasette) or (canned and not query):
        raise NotFound("There is no such query.")
    # The first of these that has a rule decides, as on the query's own page.
    asked = [("view-query", (database, canned))] if query else []
    await datasette.ensure_permissions(request.actor, [*asked, ("view-database", database), "view-instance"])
    if not query:
        await datasette.ensure_permissions(request.actor, [("execute-sql", database)])
    sql = query["sql"] if query else request.args.get("sql", "")
    db: Database = datasette.get_database(database)
    try:
        if not query:
            validate_sql_select(sql)
        content = await db.execute_fn(lambda connection: _table(datasette, connection, sql, request))
    except (InvalidSql, InputError, sqlite3.Error) as error:
        cause = "The query took too long." if str(error) == "interrupted" else error
        return Response.text(f"Nothing was downloaded. {cause}\n", 400)
    headers = {"content-disposition": f'attachment; filename="{request.url_vars["query"] or "query"}.csv"'}
    return Response(content, headers=headers, content_type="text/csv; charset=utf-8")


def _table(datasette: "Datasette", connection: sqlite3.Connection, sql: str, request: Request) -> str:
    """As when Datasette streams a table, each batch of rows has the time limit, and the whole has the size limit."""
    milliseconds, megabytes = datasette.setting("sql_time_limit_ms"), datasette.setting("max_csv_mb")
    writer = csv.writer(text := io.StringIO())
    with sqlite_timelimit(connection, milliseconds):
        cursor = connection.execute(sql, defaultdict(str, {name: request.args[name] for name in request.args}))
    if request.args.get("_header") != "off":
        writer.writerow(_cell(column[0]) for column in cursor.description or ())
    while not megabytes or text.tell() <= megabytes << 20:
        with sqlite_timelimit(connection, milliseconds):
            rows = cursor.fetchmany(_BATCH)
        if not rows:
            return text.getvalue()
        writer.writerows(map(_cell, row) for row in rows)
    cursor.close()
    raise InputError(f"The result is over {megabytes} MB. `jcr-ledger query --csv` has no limit.")


def _cell(value: object) -> object:
    return value.hex() if isinstance(value, bytes) else as_cell(value) if isinstance(value, str) else value
