"""`watch`: keeping the ledger up to date, and saying what needs a person."""

import os
import signal
import sys
import traceback
from functools import partial
from pathlib import Path
from threading import Event

import click

from jcr_ledger.cli.options import A_FILE, ANY_FILE, find_places, ledger_option, named_ledger, read_policy
from jcr_ledger.cli.terminal import fail, note, note_folders
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option("--policy", type=A_FILE, help="Raise an alert for each step that breaks this policy.")
@click.option("--notify/--no-notify", default=None, help="Show alerts on the desktop.  [default: on after setup]")
@click.option("--test-alert", is_flag=True, help="Send one made-up alert to the desktop and the command, and stop.")
@click.option("--service", type=click.Choice(["systemd", "launchd", "schtasks"]), hidden=True)
@click.option("--env", "variables", multiple=True, hidden=True)
@click.option("--log", type=ANY_FILE, hidden=True)
@ledger_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each import and each alert.")
def watch(
    paths: tuple[str, ...],
    policy: Path | None,
    notify: bool | None,
    test_alert: bool,
    service: str | None,
    variables: tuple[str, ...],
    log: Path | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Import sessions as they grow and raise alerts, until stopped.

    PATH is a folder or a file, and need not exist yet. With none, each client's own folders are
    watched. What `hook` and `proxy` record is imported too. An alert is a severe action, a secret,
    a violation, a rewritten transcript, or a ledger or push that fails. `setup` runs this at login.

    \b
    jcr-ledger watch
    jcr-ledger watch ~/ci-transcripts --policy policy.yaml --json
    """
    for path in map(Path, paths):
        if path == Path("-") or (path.exists() and not path.is_dir() and not path.is_file()):
            raise click.UsageError(f"{path} is a stream, which cannot be watched. Read it with `jcr-ledger import`.")
    if test_alert:
        raise SystemExit(_send_test_alert(find_places(ledger), notify, as_json))
    os.environ.update(each.partition("=")[::2] for each in variables)
    if log:
        sys.stdout = sys.stderr = log.open("a", encoding="utf-8", buffering=1)
    try:
        _record(paths, policy, notify, service is not None, ledger, as_json)
    except Exception as error:
        # Only systemd can be told not to start a service again after status 2.
        if service in (None, "systemd"):
            raise
        fail(str(error) if isinstance(error, LedgerError | OSError) else traceback.format_exc())


def _send_test_alert(places: Places, notify: bool | None, as_json: bool) -> int:
    from jcr_ledger.alerts.alert import TEST
    from jcr_ledger.alerts.channels import Channels
    from jcr_ledger.alerts.delivery import LIMIT_SECONDS
    from jcr_ledger.cli import watch_text
    from jcr_ledger.config import read_config
    from jcr_ledger.unattended.record import setup_record

    command = read_config(places.config).alerts.command
    channels = Channels(places, notify, setup_record(places) is not None, fail)
    if not command and not channels.wants_desktop():
        raise LedgerError(f"Alerts go nowhere but the terminal. Give --notify, or set a command in {places.config}.")
    channels.send(TEST)
    if as_json:
        watch_text.print_alert_json(TEST)
    else:
        watch_text.print_alert(TEST, in_log=False)
    channels.close(LIMIT_SECONDS + 1)
    return 2 if channels.has_failed() else 0


def _record(
    paths: tuple[str, ...],
    policy: Path | None,
    notify: bool | None,
    is_service: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    from jcr_ledger.cli import watch_text
    from jcr_ledger.unattended.recorder import Listeners, Recorder
    from jcr_ledger.unattended.upgrades import Upgrade

    def on_start(roots: list[str]) -> None:
        # Most people use few of the clients.
        named = [root for root in roots if paths or Path(root).exists()]
        note_folders("Watching", named, "not there yet")
        if len(named) < len(roots):
            note(f"Watching for {'other' if named else 'the'} clients' folders to appear")
        note(f"Recording in {places.ledger}." + ("" if is_service else " Press Ctrl-C to stop."))

    def stop(*_: object) -> None:
        stopped.set()
        recorder.stop()

    places, stopped, upgrade = find_places(ledger), Event(), Upgrade() if is_service else None
    # For its warnings. The recorder reads it again whenever it changes.
    read_policy(policy, places)
    if as_json:
        listeners = Listeners(on_start, watch_text.print_import_json, watch_text.print_alert_json, note)
    else:
        on_import = partial(watch_text.print_import, only_news=is_service)
        listeners = Listeners(on_start, on_import, partial(watch_text.print_alert, in_log=is_service), note)
    recorder = Recorder(places, listeners, paths, policy, notify, upgrade, named_ledger(ledger))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    recorder.run()
    if upgrade and not stopped.is_set():
        note("jcr-ledger has been upgraded. Starting the new release.")
        raise SystemExit(upgrade.run_new_release(stopped.is_set))
    note("Stopped.")
    if recorder.pusher.is_busy:
        # Python would wait for the threads of a push to a remote that does not answer.
        os._exit(0)
