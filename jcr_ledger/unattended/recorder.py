"""All that `watch` does: it imports, raises alerts, has the ledger verified, and pushes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.access.last_verify import last_verify
from jcr_ledger.alerts.alert import Alert
from jcr_ledger.alerts.alerter import Alerter
from jcr_ledger.alerts.channels import Channels, configured_policy
from jcr_ledger.audit.policy import Policy, load_policy
from jcr_ledger.capture.watcher import Watcher
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.importer.report import Report
from jcr_ledger.jep.importing import EvidenceFiles
from jcr_ledger.places import Places
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.stamps import path_stamp
from jcr_ledger.unattended.pusher import Pusher
from jcr_ledger.unattended.record import setup_record
from jcr_ledger.unattended.upgrades import Upgrade
from jcr_ledger.unattended.verifier import Verifier


class Listeners(NamedTuple):
    on_start: Callable[[list[str]], None] = lambda roots: None
    on_import: Callable[[Report], None] = lambda report: None
    on_alert: Callable[[Alert], None] = lambda alert: None
    on_error: Callable[[str], None] = lambda message: None


class Recorder:
    """`policy_file` and `desktop` override the config file. With `upgrade` it runs as a service."""

    def __init__(
        self,
        places: Places,
        listeners: Listeners,
        paths: Sequence[str] = (),
        policy_file: Path | None = None,
        desktop: bool | None = None,
        upgrade: Upgrade | None = None,
        named_ledger: Path | None = None,
    ) -> None:
        self._ledger_option = ("--ledger", str(named_ledger)) if named_ledger else ()
        self._places, self._listeners, self._policy_file, self._upgrade = places, listeners, policy_file, upgrade
        self._watcher = Watcher(places, paths, listeners.on_import, listeners.on_error, EvidenceFiles())
        self._channels = Channels(places, desktop, setup_record(places) is not None, listeners.on_error)
        self._alerter = Alerter(places, self._report)
        self._verifier = Verifier(places, daily=upgrade is not None)
        self.pusher = Pusher(places, self._report_push)
        self._policy: Policy | None = None
        self._policy_stamps: object = None
        self._checked: object = None

    def stop(self) -> None:
        """Safe to call from a signal handler."""
        self._watcher.stop()

    def run(self, once: bool = False) -> None:
        """Record until stopped or upgraded, or for one import. Whatever else ends it is an alert, and is raised."""
        try:
            # A fault in the config file, or in a policy that was named, stops the start. Later it only pauses.
            load_privacy(self._places.config)
            if self._policy_file:
                self._load_policy()
            self._listeners.on_start(self._watcher.roots)
            self._watcher.run(lambda: self._tick(once))
            if self._watcher.has_imported and not (self._upgrade and self._upgrade.has_begun()):
                self.pusher.close()
        except Exception as error:
            # While its files are being replaced, a program can fail in any way.
            if self._upgrade and self._upgrade.has_begun():
                return
            cause = str(error) if isinstance(error, LedgerError | OSError) else repr(error)
            command = "verify" if isinstance(error, TamperedError) else "status"
            self._alerter.fail("recording", "ledger", "Recording has stopped", cause.partition("\n")[0], (command,))
            raise
        finally:
            self._verifier.close()
            self._channels.close()

    def _tick(self, once: bool) -> None:
        watcher = self._watcher
        if watcher.failure:
            self._alerter.fail("import", "ledger", "Recording has paused", watcher.failure, ("status",))
        elif watcher.has_imported:
            self._alerter.recover("import", "recording")
            if watcher.ledger_stamps != self._checked:
                self._checked = watcher.ledger_stamps
                self._check()
            self._verifier.tick()
            self._report_verdict()
            self.pusher.tick()
        if (once and (watcher.failure or watcher.has_imported)) or (self._upgrade and self._upgrade.is_noticed()):
            self.stop()

    def _check(self) -> None:
        """A faulty policy holds back neither the recording nor the other alerts."""
        try:
            try:
                self._load_policy()
            finally:
                self._alerter.check(self._policy)
        except (LedgerError, OSError) as error:
            # The next import reports a ledger that has just vanished.
            if self._places.ledger.exists():
                self._alerter.fail("alerts", "ledger", "New steps cannot be checked", str(error), ("status",))
        else:
            self._alerter.recover("alerts")

    def _load_policy(self) -> None:
        path = self._policy_file or configured_policy(self._places, self._channels.settings())
        # A policy's paths and words are redacted as the ledger's are, and so with the config file's patterns.
        stamps = path and (path, path_stamp(path), path_stamp(self._places.config), self._watcher.has_imported)
        if stamps != self._policy_stamps:
            self._policy = load_policy(path.absolute(), self._places) if path else None
            self._policy_stamps = stamps

    def _report_verdict(self) -> None:
        """Whoever ran `verify`."""
        if (last := last_verify(self._places)) and last.verdict == "broken":
            self._alerter.fail("verify", "ledger", "The ledger is broken", ", ".join(last.codes), ("verify",))
        else:
            self._alerter.recover("verify")

    def _report_push(self, address: str, fault: str | None) -> None:
        if fault:
            self._alerter.fail(f"push {address}", "push", "Pushes are failing", fault.partition("\n")[0], ("push",))
        else:
            self._alerter.recover(f"push {address}")

    def _report(self, alert: Alert, is_first: bool) -> None:
        alert = alert._replace(arguments=alert.arguments + self._ledger_option)
        if is_first:
            self._channels.send(alert)
        self._listeners.on_alert(alert)
