"""The `reread` command."""

from pathlib import Path

import click

from jcr_ledger.cli.imported import existing_ledger, imported_session
from jcr_ledger.cli.options import (
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import note_waiting, print_json


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@ledger_option
@json_option
def reread(sessions: tuple[str, ...], ledger: Path | None, as_json: bool) -> None:
    """Read the kept transcripts with this release's readers.

    A session gets a new reading only if the result differs. `import` does this by itself after an upgrade.

    \b
    jcr-ledger reread
    """
    from jcr_ledger.access.writing import writing
    from jcr_ledger.importer.reread import reread_sessions

    with writing(existing_ledger(ledger), note_waiting) as writer:
        every = "SELECT DISTINCT session_id FROM snapshots"
        chosen = [imported_session(writer, name) for name in sessions] or [row[0] for row in writer.db.execute(every)]
        results = reread_sessions(writer, chosen)
    if as_json:
        print_json(results)
        return
    click.echo(f"{len(results['changed']):,} read differently now, {len(results['unchanged']):,} unchanged")
    if results["not_kept"]:
        click.echo(f"{len(results['not_kept']):,} could not be read again: their lines were erased or never kept")
