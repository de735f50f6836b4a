"""Today's derived tables and views. This loads none of the rules, so asking whether a ledger is up to date is quick."""

from pathlib import Path

from jcr_ledger import derive
from jcr_ledger.clients.registry import all_clients, all_formats
from jcr_ledger.record.vocabulary import LEDGER_FORMAT
from jcr_ledger.store.database import Definitions, definitions_in, record_script
from jcr_ledger.store.signed_schema import Schema, digests_of, record_definitions

FOLDER = Path(__file__).parent
# The columns that hold anything taken from a transcript's text. They are digested apart, under a salt.
TEXT_COLUMNS = {
    "summary_activity": ["paths"],
    "summary_calls": ["folder"],
    "summary_commit_calls": ["announced"],
    "summary_effects": ["method", "origin", "value", "folder"],
    "summary_reads": ["path"],
    "summary_repositories": ["folder", "name", "identity", "folders_around"],
    "summary_secrets": ["placeholder", "name"],
}


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _with_client_names(sql: str) -> str:
    """SQL names no client's modes or formats. So a new client changes a view's text, and the ledger is rebuilt."""
    modes = (
        f"({_literal(client.name)}, {_literal(mode.name)})"
        for client in all_clients()
        if (mode := client.unchecked_mode)
    )
    side_files = (_literal(name) for name, each in all_formats().items() if each.is_side_file)
    return sql.replace(":unchecked_modes", ", ".join(modes)).replace(":side_file_formats", ", ".join(side_files))


def all_definitions() -> Definitions:
    files = [FOLDER / "tables.sql", *sorted(FOLDER.glob("views/*.sql"))]
    return definitions_in(
        "\n".join([record_script(), *(_with_client_names(file.read_text("utf-8")) for file in files)])
    )


def derived_definitions() -> Definitions:
    of_record = record_definitions()
    return {name: each for name, each in all_definitions().items() if name not in of_record}


def todays_schema() -> Schema:
    tables = [name for name, (kind, _) in derived_definitions().items() if kind == "table" and name != "summary_blocks"]
    text_columns = {name: TEXT_COLUMNS.get(name, []) for name in tables}
    return Schema(LEDGER_FORMAT, derive.NUMBER, digests_of(all_definitions()), text_columns)
