"""`query`: read-only SQL over the views."""

import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import note, print_csv, print_json, print_table, width

ROWS_ON_A_TERMINAL = 100


@click.command()
@click.argument("sql")
@click.option("--format", "layout", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("-p", "--param", type=(str, str), multiple=True, metavar="NAME VALUE", help="A value for :NAME.")
@click.option("--all", "show_all", is_flag=True, help=f"On a terminal, print more than {ROWS_ON_A_TERMINAL} rows.")
@ledger_option
@json_option
def query(
    sql: str,
    layout: str,
    as_csv: bool,
    param: tuple[tuple[str, str], ...],
    show_all: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Run read-only SQL over the ledger's views.

    \b
    jcr-ledger query "select tool, input, decided_by from tool_calls where outcome = 'denied'"
    jcr-ledger query "select name from sqlite_master where type = 'view'"
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.store.queries import run_query

    with reading(find_places(ledger).ledger) as db:
        columns, found = run_query(db, sql, dict(param))
        rows = ([_readable(value) for value in row] for row in found)
        if as_json or layout == "json":
            # Two columns of one name would otherwise lose one of their values.
            keys = [name if name not in columns[:at] else f"{name}:{at + 1}" for at, name in enumerate(columns)]
            print_json([dict(zip(keys, row, strict=True)) for row in rows])
        elif as_csv or layout == "csv":
            print_csv(columns, rows, one_line=False)
        elif columns and sys.stdout.isatty() and not show_all:
            print_table(columns, islice(rows, ROWS_ON_A_TERMINAL), width())
            if next(rows, None):
                note(f"These are the first {ROWS_ON_A_TERMINAL} rows. --all, --csv, --json or a pipe gives them all.")
        elif columns:
            print_table(columns, rows, width() if sys.stdout.isatty() else None)


def _readable(value: Any) -> Any:
    return value.hex() if isinstance(value, bytes) else value
