"""The `serve` command."""

import time
from contextlib import ExitStack
from pathlib import Path

import click

from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    ledger_option,
    read_policy,
    team_option,
)
from jcr_ledger.cli.serving import announce, no_open_option, port_option, until_stopped
from jcr_ledger.cli.terminal import fail, note
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places


@click.command()
@port_option
@no_open_option
@click.option("--no-import", is_flag=True, help="Show the ledger as it is: import nothing, now or while serving.")
@click.option(
    "--policy",
    type=A_FILE,
    help="Mark the steps that break this policy, as `audit` would find them.",
)
@team_option
@ledger_option
def serve(
    port: int | None, no_open: bool, no_import: bool, policy: Path | None, team: Path | None, ledger: Path | None
) -> None:
    """Browse the sessions, read-only and on this machine only.

    What is new is imported first, and sessions are followed as they grow. The URL holds a secret
    that is new at each launch. Without it, nothing is served.

    \b
    jcr-ledger serve --port 8123 --no-open
    jcr-ledger serve --team team
    """
    if team:
        _serve_team(team, ledger, port, no_open, policy)
        return
    from datasette_plugins.server import listen, make_datasette, run_server
    from jcr_ledger.access.reading import reading
    from jcr_ledger.capture.watcher import watching

    places = find_places(ledger)
    with until_stopped(), listen(port) as listener, ExitStack() as stack:
        is_importing = not no_import and _import_news(places)
        rules = read_policy(policy, places)
        with reading(places.ledger):
            datasette = make_datasette({"ledger": places}, rules)
        if is_importing:
            stack.enter_context(watching(places, on_error=note))
        run_server(datasette, listener, lambda url: announce(url, no_open))


def _serve_team(folder: Path, ledger: Path | None, port: int | None, no_open: bool, policy: Path | None) -> None:
    from jcr_ledger.cli.team_text import snapshot_of

    team = snapshot_of(folder, ledger).team
    from datasette_plugins.server import listen, make_datasette, run_server
    from datasette_plugins.team_site import team_site

    with until_stopped(), listen(port) as listener:
        datasette = make_datasette({})
        site = team_site(datasette, team, read_policy(policy, find_places(None)))
        run_server(datasette, listener, lambda url: announce(url, no_open), site)


def _import_news(places: Places) -> bool:
    """Whether the ledger takes imports. One that refuses them is still worth looking at, to see why."""
    from jcr_ledger.cli.import_ import print_summary, run_import
    from jcr_ledger.sources.settings import load_privacy

    started, privacy = time.monotonic(), load_privacy(places.config)
    try:
        report, _ = run_import(places, [], privacy)
    except (LedgerError, OSError) as error:
        if not places.ledger.exists():
            raise
        fail(str(error))
        note("Nothing will be imported. The ledger is shown as it is.")
        return False
    print_summary(report, places, time.monotonic() - started, err=True)
    for message in report.errors:
        fail(message)
    return True
