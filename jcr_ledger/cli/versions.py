"""The `versions` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import SECOND, local_time, print_json, print_table
from jcr_ledger.effects.paths import base_name


@click.command()
@click.argument("session")
@ledger_option
@json_option
def versions(session: str, ledger: Path | None, as_json: bool) -> None:
    """List each state that a session's files were found in.

    Name one to `diff`, `export` or `branch` as SESSION@N, or by its fingerprint.

    \b
    jcr-ledger versions last
    """
    from jcr_ledger.cli.sessions import open_session
    from jcr_ledger.versions.listing import version_rows
    from jcr_ledger.versions.states import states_of

    with open_session(find_places(ledger), session) as opened:
        rows = version_rows(states_of(opened))
    if as_json:
        print_json(rows)
        return
    table = [
        (
            row["number"],
            row["fingerprint"][:12],
            local_time(row["imported_at"], SECOND),
            row["lines"],
            base_name(row["path"] or row["source_id"]),
            row["what_happened"],
        )
        for row in rows
    ]
    print_table(("N", "FINGERPRINT", "IMPORTED", "LINES", "FILE", "WHAT HAPPENED"), table)
