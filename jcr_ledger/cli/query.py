"""`query`: read-only SQL over the views."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, spark_option, team_option
from jcr_ledger.cli.terminal import note, print_csv, print_json, print_table, width

ROWS_ON_A_TERMINAL = 100

_Answer = tuple[list[str], Iterator[Sequence[Any]]]


@click.command()
@click.argument("sql")
@click.option("--format", "layout", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("-p", "--param", type=(str, str), multiple=True, metavar="NAME VALUE", help="A value for :NAME.")
@click.option("--all", "show_all", is_flag=True, help=f"On a terminal, print more than {ROWS_ON_A_TERMINAL} rows.")
@team_option
@spark_option
@ledger_option
@json_option
def query(
    sql: str,
    layout: str,
    as_csv: bool,
    param: tuple[tuple[str, str], ...],
    show_all: bool,
    team: Path | None,
    spark: str | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Run read-only SQL over the ledger's views.

    With --team, each view has a `ledger` column, and the SQL is DuckDB's, or with --spark Spark's.

    \b
    jcr-ledger query "select tool, input, decided_by from tool_calls where outcome = 'denied'"
    jcr-ledger query "select name from sqlite_master where type = 'view'"
    jcr-ledger query --team team "select ledger, sum(cost_usd) from sessions group by 1"
    """
    if spark and not team:
        raise click.UsageError("--spark needs --team FOLDER.")
    values = dict(param)
    with _on_team(team, spark, ledger, sql, values) if team else _on_ledger(ledger, sql, values) as (columns, found):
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


@contextmanager
def _on_ledger(ledger: Path | None, sql: str, values: dict[str, str]) -> Iterator[_Answer]:
    from jcr_ledger.access.reading import reading
    from jcr_ledger.store.queries import run_query

    with reading(find_places(ledger).ledger) as db:
        yield run_query(db, sql, values)


@contextmanager
def _on_team(
    team: Path, master: str | None, ledger: Path | None, sql: str, values: dict[str, str]
) -> Iterator[_Answer]:
    from jcr_ledger.cli.team_text import note_damage, snapshot_of

    snapshot = snapshot_of(team, ledger, "spark" if master else "team")
    snapshot.require_tables()
    note_damage(snapshot)
    if master:
        from jcr_ledger.team.spark import query_on_spark, session

        with session(master) as spark:
            yield query_on_spark(spark, snapshot, sql, values)
    else:
        from jcr_ledger.team.database import opened

        with opened(snapshot) as db:
            yield db.query(sql, values)


def _readable(value: Any) -> Any:
    """DuckDB and Spark have many more types than JSON has."""
    match value:
        case None | str() | int() | float():
            return value
        case bytes() | bytearray():
            return value.hex()
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case list() | tuple():
            return [_readable(each) for each in value]
        case dict():
            return {str(key): _readable(each) for key, each in value.items()}
    return str(value)
