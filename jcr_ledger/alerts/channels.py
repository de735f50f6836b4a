"""Where alerts go besides the terminal: the desktop, and the command in the config file."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from jcr_ledger.access.state import delete_state, read_state, write_state
from jcr_ledger.alerts.alert import Alert
from jcr_ledger.alerts.delivery import Allowance, Courier
from jcr_ledger.alerts.desktop import Launch, notification, notifier
from jcr_ledger.config import Alerts, read_config
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places

CLOSING_SECONDS = 3.0
NOTIFICATIONS_A_MINUTE = 6
_COMMAND_FAULT = "alert-command"


def command_fault(places: Places) -> str | None:
    """Why the configured command failed, if it did the last time that it ran."""
    return read_state(places, _COMMAND_FAULT, str)


def configured_policy(places: Places, settings: Alerts) -> Path | None:
    return places.config.parent / Path(settings.policy).expanduser() if settings.policy else None


class Channels:
    """`desktop` is the choice on the command line, and `is_set_up` the default where the config file makes none."""

    def __init__(self, places: Places, desktop: bool | None, is_set_up: bool, on_error: Callable[[str], None]) -> None:
        self._places, self._desktop, self._is_set_up, self._on_error = places, desktop, is_set_up, on_error
        self._settings = Alerts()
        self._allowance = Allowance(NOTIFICATIONS_A_MINUTE)
        self._faults: dict[str, str | None] = {}
        self._notifier = Courier(places.config.parent, partial(self._note, "The desktop notification"))
        self._command = Courier(places.config.parent, self._note_command)
        self.settings()

    def settings(self) -> Alerts:
        """As the config file has them now. While it is faulty the last good ones hold, so that this can be told."""
        with suppress(LedgerError):
            self._settings = read_config(self._places.config).alerts
        return self._settings

    def wants_desktop(self) -> bool:
        return next(each for each in (self._desktop, self._settings.desktop, self._is_set_up) if each is not None)

    def send(self, alert: Alert) -> None:
        if command := self.settings().command:
            if isinstance(command, list):
                command = [str(Path(word).expanduser()) if word.startswith("~/") else word for word in command]
            self._command.send(Launch(command, json.dumps(alert.as_json()).encode() + b"\n"))
        if self.wants_desktop():
            self._notify(alert)

    def _notify(self, alert: Alert) -> None:
        if not (program := notifier()):
            self._note("The desktop notification", "no program that shows one is installed")
        elif alert.session_id is None or (left := self._allowance.take()) > 1:
            self._notifier.send(notification(program, alert.title, alert.evidence, alert.command))
        elif left:
            more = "There are more alerts than can be shown."
            self._notifier.send(notification(program, "More alerts", more, "jcr-ledger report --since 1d"))

    def _note(self, what: str, fault: str | None) -> None:
        if fault and fault != self._faults.get(what):
            self._on_error(f"{what} failed: {fault}.")
        self._faults[what] = fault

    def _note_command(self, fault: str | None) -> None:
        self._note("The alert command", fault)
        with suppress(OSError):
            if fault:
                write_state(self._places, _COMMAND_FAULT, fault)
            else:
                delete_state(self._places, _COMMAND_FAULT)

    def has_failed(self) -> bool:
        return any(self._faults.values())

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        self._notifier.close(deadline)
        self._command.close(deadline)
