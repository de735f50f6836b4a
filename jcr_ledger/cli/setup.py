"""`setup`: recording from now on, with nothing to remember."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, named_ledger, yes_option
from jcr_ledger.cli.terminal import fail, note, print_json, print_labelled
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.unattended.plan import Plan
    from jcr_ledger.unattended.step import SetupStep

START_SECONDS = 8.0


@click.command()
@yes_option
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--undo", is_flag=True, help="Take it all back. The ledger and its keys stay.")
@click.option("--remote", metavar="REMOTE", help="Keep an encrypted backup in this folder or s3://bucket/prefix.")
@click.option(
    "--recipient", "recipients", multiple=True, metavar="AGE-KEY", help="Its public key.  [default: a new one]"
)
@ledger_option
@json_option
def setup(
    yes: bool,
    dry_run: bool,
    undo: bool,
    remote: str | None,
    recipients: tuple[str, ...],
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Record every session from now on, with nothing to remember.

    It shows what it will change, and asks. Then it imports, installs the hooks, turns on desktop
    notifications, has `watch` start at each login, and offers a backup. It is safe to run again,
    and mends what is missing.

    \b
    jcr-ledger setup
    jcr-ledger setup --yes --remote s3://acme-ledgers/agents
    jcr-ledger setup --undo
    """
    from jcr_ledger.unattended.plan import Plan, found_clients

    if (recipients and not remote) or (remote and undo):
        raise click.UsageError("--recipient goes with --remote, and neither with --undo.")
    places = find_places(ledger)
    plan, clients = Plan(places, named_ledger(ledger)), found_clients()
    steps = plan.undo_steps() if undo else [_import_step(places, as_json), *plan.steps()]
    if remote:
        steps.append(plan.remote_step(remote, recipients))
    if not undo:
        titles = ", ".join(client.title for client in clients)
        print_labelled("Found", titles or "no client yet. Run this again once one has been used", err=as_json)
    for step in steps:
        print_labelled(step.part.capitalize(), step.text, "red" if step.is_fault else None, err=as_json)
    if not undo:
        _warn_of_passing_install()
    is_due = not dry_run and any(step.take for step in steps)
    if is_due and not yes:
        click.confirm("\nGo ahead? (--yes skips this question)", abort=True, err=True)
    results = [_take(step) if is_due else _result(step) for step in steps]
    if not undo and not remote:
        results += _offer_remote(plan, places, can_ask=is_due and not yes and _is_at_a_terminal())
    errors = [each["error"] for each in results if each["error"]]
    if as_json:
        names = [client.name for client in clients]
        print_json({"dry_run": dry_run, "undo": undo, "ledger": str(places.ledger), "clients": names, "steps": results})
    for error in errors:
        fail(error)
    if dry_run:
        note("Nothing was changed.")
    elif undo and not errors:
        note(f"Undone. The ledger stays in {places.ledger}." if steps else "There is nothing to undo.")
    elif not undo:
        _conclude(plan, places, bool(errors))
    if errors:
        raise SystemExit(2)


def _import_step(places: Places, as_json: bool) -> "SetupStep":
    from jcr_ledger.alerts.alerter import Alerter
    from jcr_ledger.cli.import_ import print_summary, run_import
    from jcr_ledger.sources.settings import load_privacy
    from jcr_ledger.unattended.step import SetupStep

    # A faulty config file stops everything here, since the hook and the service could not say so.
    privacy = load_privacy(places.config)

    def take() -> None:
        click.echo(err=as_json)
        started, alerter = time.monotonic(), Alerter(places, lambda alert, is_first: None)
        report, _ = run_import(places, [], privacy, name_folders=False)
        alerter.begin()
        print_summary(report, places, time.monotonic() - started, err=as_json)
        for message in report.errors + report.refused:
            note(f"Not imported: {message}")

    return SetupStep("import", f"Import the sessions so far into {places.ledger}", take, places.ledger)


def _is_at_a_terminal() -> bool:
    return sys.stdin.isatty()


def _offer_remote(plan: "Plan", places: Places, can_ask: bool) -> list[dict[str, Any]]:
    from jcr_ledger.remote.settings import remembered

    if remembered(places):
        return []
    click.echo(err=True)
    note("A remote keeps an encrypted backup, and shows whether anyone on this machine has changed the ledger.")
    with suppress(click.Abort):
        question = "A folder or s3://bucket/prefix, or Enter for none"
        if can_ask and (address := click.prompt(question, default="", show_default=False, err=True).strip()):
            step = plan.remote_step(os.path.expanduser(address))  # noqa: PTH111
            note(f"{step.text}.")
            return [_take(step)]
    note("To add one: jcr-ledger setup --remote FOLDER-OR-BUCKET")
    return []


def _warn_of_passing_install() -> None:
    from jcr_ledger.unattended.command import is_passing_install

    if is_passing_install():
        note("This copy of jcr-ledger is in a cache, and recording ends when that is cleared. Install it first.")


def _result(step: "SetupStep", is_done: bool = False, error: str | None = None) -> dict[str, Any]:
    return {
        "part": step.part,
        "text": step.text,
        "path": step.path and str(step.path),
        "needed": step.take is not None,
        "done": is_done,
        "error": step.text if step.is_fault else error,
    }


def _take(step: "SetupStep") -> dict[str, Any]:
    """One client's read-only settings need not keep the others from being recorded. Without a ledger none can be."""
    if step.take is None:
        return _result(step)
    try:
        step.take()
    except (LedgerError, OSError) as error:
        if step.part == "import":
            raise
        return _result(step, error=str(error))
    if step.advice:
        note(step.advice)
    return _result(step, is_done=True)


def _conclude(plan: "Plan", places: Places, has_failed: bool) -> None:
    from jcr_ledger.capture.presence import watchers
    from jcr_ledger.health.recording import recording

    give_up = time.monotonic() + (START_SECONDS if plan.has_started_service else 0)
    while not watchers(places) and time.monotonic() < give_up:
        time.sleep(0.1)
    if plan.has_started_service and not watchers(places):
        note(f"The service has not started recording yet. If it does not, see why with: {plan.manager.shows_log}")
    if has_failed:
        note("The rest was done. Mend that, and run `jcr-ledger setup` again.")
    elif not plan.has_started_service and not recording(places).is_on:
        click.echo(err=True)
        note("Nothing is recording yet. Run `jcr-ledger watch`, and leave it running.")
    else:
        click.echo(err=True)
        note("Done. `jcr-ledger status` shows whether all is well, and `jcr-ledger setup --undo` takes this back.")
