"""What `setup` and `setup --undo` would change, as steps that can be shown first and then taken."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from jcr_ledger.alerts.desktop import notifier
from jcr_ledger.capture import hook_settings
from jcr_ledger.capture.presence import watchers
from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.hook_payloads import Hooks
from jcr_ledger.clients.registry import all_clients
from jcr_ledger.config import read_config
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.remote import settings
from jcr_ledger.trust.files import write_private
from jcr_ledger.unattended import managers
from jcr_ledger.unattended.command import watch_command
from jcr_ledger.unattended.record import SetupRecord, save_setup_record, setup_record
from jcr_ledger.unattended.step import SetupStep
from jcr_ledger.unattended.units import SERVICE_OPTION


def found_clients() -> list[Client]:
    """Those that have run on this machine."""
    return [
        client
        for client in all_clients()
        if any(root.exists() for root in client.roots()) or (client.hooks and client.hooks.file().parent.is_dir())
    ]


def _is_ours(unit: Path) -> bool:
    content = unit.read_bytes()
    return any(f"{SERVICE_OPTION}=".encode(encoding) in content for encoding in ("utf-8", "utf-16-le"))


def _set_aside(unit: Path) -> Path:
    return unit.with_name(f"{unit.name}.before-setup")


class Plan:
    """`named_ledger` is the ledger's path, if it is not the usual one."""

    def __init__(self, places: Places, named_ledger: Path | None) -> None:
        self._places, self._named_ledger = places, named_ledger
        self._before = setup_record(places)
        self._record = setup_record(places) or SetupRecord()
        self.manager = managers.platform_manager(places)
        self.has_started_service = False

    def steps(self) -> list[SetupStep]:
        hooks = [self._hook(client, client.hooks) for client in found_clients() if client.hooks]
        # The service comes last, so that it starts with all the rest in place.
        return [*hooks, self._notifications(), self._service()]

    def remote_step(self, address: str, recipients: Sequence[str] = ()) -> SetupStep:
        from jcr_ledger.unattended.first_push import remote_step

        def on_added(address: str) -> None:
            self._record.remotes = sorted({*self._record.remotes, address})
            self._save()

        return remote_step(self._places, address, recipients, on_added)

    def _save(self) -> None:
        save_setup_record(self._places, self._record)

    def _hook(self, client: Client, hooks: Hooks) -> SetupStep:
        command, file = hook_settings.command_for(hooks, self._named_ledger, sys.platform), hooks.file()
        try:
            is_due = hook_settings.install(hooks, command, dry_run=True)
        except (LedgerError, OSError) as error:
            return SetupStep("hooks", str(error), path=file, is_fault=True)
        self._record.hooked = sorted({*self._record.hooked, client.name})
        if not is_due:
            return SetupStep("hooks", f"{client.title} has the hook in {file}", path=file)

        def take() -> None:
            if not file.exists():
                self._record.made_settings = sorted({*self._record.made_settings, client.name})
            self._save()
            hook_settings.install(hooks, command)

        change = "Update the hook in" if hook_settings.installed(hooks) else "Add the hook to"
        return SetupStep("hooks", f"{change} {client.title}'s {file}", take, file, hooks.advice)

    def _notifications(self) -> SetupStep:
        take = None if self._before else self._save
        if read_config(self._places.config).alerts.desktop is False:
            return SetupStep("alerts", f"Leave desktop notifications off, as {self._places.config} says", take)
        text = "Turn on desktop notifications" if take else "Desktop notifications are on"
        return SetupStep(
            "alerts", text if notifier() else f"{text}, though none shows until notify-send is installed", take
        )

    def _service(self) -> SetupStep:
        manager = self.manager
        if not manager.is_running():
            return SetupStep("service", _without_service(manager.name))
        file, unit = manager.file, manager.unit(watch_command(self._named_ledger))
        is_current = file.exists() and file.read_bytes() == unit
        if is_current and self._record.manager and watchers(self._places):
            return SetupStep("service", f"{manager.name} runs `watch`, by {file}", path=file)
        is_users = file.exists() and not _is_ours(file)

        def take() -> None:
            self._record.manager = manager.name
            self._save()
            if is_users:
                file.replace(_set_aside(file))
            write_private(file, unit)
            manager.start()
            self.has_started_service = True

        text = f"Have {manager.name} start `watch` now and at each login, by {file}"
        return SetupStep(
            "service", f"{text}. Yours is kept as {_set_aside(file).name}" if is_users else text, take, file
        )

    def undo_steps(self) -> list[SetupStep]:
        forget = partial(save_setup_record, self._places, None)
        return [
            *self._undo_service(),
            *(self._undo_remote(each) for each in self._record.remotes if settings.remembered_at(self._places, each)),
            *(step for client in all_clients() if client.hooks for step in self._undo_hook(client, client.hooks)),
            *(
                [SetupStep("alerts", "Turn off the desktop notifications that setup turned on", forget)]
                * bool(self._before)
            ),
        ]

    def _undo_service(self) -> Iterator[SetupStep]:
        file = self.manager.file

        def take() -> None:
            self.manager.remove()
            with suppress(FileNotFoundError):
                _set_aside(file).replace(file)

        if file.exists() and _is_ours(file):
            then = ", then put your own back, stopped" if _set_aside(file).exists() else ""
            yield SetupStep("service", f"Stop the service and delete {file}{then}", take, file)

    def _undo_remote(self, address: str) -> SetupStep:
        def take() -> None:
            with settings.held(self._places):
                settings.forget(self._places, address)

        return SetupStep("remote", f"Stop pushing to {address}. What it holds stays, and later erasures miss it", take)

    def _undo_hook(self, client: Client, hooks: Hooks) -> Iterator[SetupStep]:
        file = hooks.file()

        def take() -> None:
            hook_settings.uninstall(hooks)
            if client.name in self._record.made_settings and file.read_bytes().strip() == b"{}":
                file.unlink()

        try:
            if hook_settings.uninstall(hooks, dry_run=True):
                yield SetupStep("hooks", f"Take the hook out of {client.title}'s {file}", take, file)
        except (LedgerError, OSError) as error:
            yield SetupStep("hooks", str(error), path=file, is_fault=True)


def _without_service(manager: str) -> str:
    missing = f"There is no service manager: {manager} does not run for this user."
    if hooked := [client.title for client in found_clients() if client.hooks]:
        ends = f"a session of {' or '.join(hooked)} ends"
        return f"{missing} Recording relies on the hooks, which import, alert and push whenever {ends}"
    return f"{missing} No client with hooks was found either, so only `jcr-ledger watch` can record"
