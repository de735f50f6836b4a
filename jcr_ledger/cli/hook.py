"""The `hook` command."""

import sys
from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
    named_ledger,
)
from jcr_ledger.cli.start import record_payload
from jcr_ledger.cli.terminal import note, plain, print_json
from jcr_ledger.clients.registry import all_clients, client_named

_HOOKS = {client.name: client.hooks for client in all_clients() if client.hooks}
_OUTCOMES = {
    (True, True): "installed in",
    (True, False): "already installed in",
    (False, True): "removed from",
    (False, False): "not installed in",
}


@click.command()
@click.option("--install/--uninstall", default=None, help="Add the hook to the clients' settings, or take it out.")
@click.option("--client", type=click.Choice(list(_HOOKS)), help="Change only this client's settings.")
@click.option("--import", "transcript", hidden=True)
@click.option("--catch-up", is_flag=True, hidden=True)
@ledger_option
@json_option
def hook(
    install: bool | None, client: str | None, transcript: str | None, catch_up: bool, ledger: Path | None, as_json: bool
) -> None:
    """Record what Claude Code's and Codex's hooks are told.

    Hooks show what transcripts leave out: the command that really ran after a rewrite, Codex's denied
    inner calls, and that approval was asked. Once installed, the client runs this on each tool call
    with a payload on standard input. It then prints nothing and always exits 0.

    \b
    jcr-ledger hook --install
    jcr-ledger hook --uninstall --client codex
    """
    if install is not None:
        _edit_settings(install, client, ledger, as_json)
    elif transcript is not None:
        try:
            _import(transcript, ledger)
        finally:
            if catch_up:
                _stand_in_for_watch(ledger)
    elif sys.stdin.isatty():
        note("This reads a hook's payload from a client. To set that up, run `jcr-ledger hook --install`.")
    else:
        record_payload(find_places(ledger).ledger)


def _import(transcript: str, ledger: Path | None) -> None:
    """What the hook starts in the background: one session's transcript, if there is one, and the spool."""
    from jcr_ledger.access.writing import writing
    from jcr_ledger.erase.catching_up import catch_up
    from jcr_ledger.importer.run import Importer
    from jcr_ledger.sources.discovery import discover
    from jcr_ledger.sources.settings import load_privacy

    places, path = find_places(ledger), Path(transcript).expanduser()
    privacy = load_privacy(places.config)
    with writing(places) as writer:
        report = Importer(writer, privacy, places).run(discover([str(path.absolute())] if path.is_file() else []))
        # Only now, because the agent may be waiting for the transcript to be safe.
        catch_up(writer, places, report)


def _stand_in_for_watch(ledger: Path | None) -> None:
    """After `setup`, one round of what `watch` does, if none is running."""
    from jcr_ledger.capture.presence import watchers
    from jcr_ledger.unattended.record import setup_record

    places = find_places(ledger)
    if setup_record(places) and not watchers(places):
        from jcr_ledger.unattended.recorder import Listeners, Recorder

        Recorder(places, Listeners()).run(once=True)


def _edit_settings(install: bool, only: str | None, ledger: Path | None, as_json: bool) -> None:
    from jcr_ledger.capture import hook_settings
    from jcr_ledger.sources.settings import load_privacy

    places = find_places(ledger)
    if install:
        # The hook cannot complain about this file. It would just record nothing.
        load_privacy(places.config)
    in_use = [name for name, hooks in _HOOKS.items() if hooks.file().parent.is_dir()]
    results = []
    for name in [only] if only else in_use or _HOOKS:
        hooks = _HOOKS[name]
        command = hook_settings.command_for(hooks, named_ledger(ledger), sys.platform)
        changed = hook_settings.install(hooks, command) if install else hook_settings.uninstall(hooks)
        results.append({"client": name, "settings": str(hooks.file()), "installed": install, "changed": changed})
        if not as_json:
            click.echo(plain(f"{client_named(name).title}: {_OUTCOMES[install, changed]} {hooks.file()}"))
        if hooks.advice and install and changed:
            note(hooks.advice)
    if as_json:
        print_json(results)
