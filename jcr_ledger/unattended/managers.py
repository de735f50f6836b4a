"""The service managers: where each wants its unit, and how it is told to start and stop it."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from pathlib import Path

from jcr_ledger.errors import LedgerError
from jcr_ledger.folders import APP
from jcr_ledger.places import Places
from jcr_ledger.unattended import units
from jcr_ledger.unattended.command import Command

_PATIENCE_SECONDS = 30


class Manager(ABC):
    name: str
    program: str

    def __init__(self, places: Places) -> None:
        self._places = places

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @property
    @abstractmethod
    def shows_log(self) -> str:
        """The command that shows what the service printed."""

    @abstractmethod
    def unit(self, command: Command) -> bytes: ...

    @abstractmethod
    def is_running(self) -> bool:
        """Whether the manager itself is there for this user."""

    @abstractmethod
    def start(self) -> None:
        """Start the unit in `file` now and at each login, in place of any earlier one."""

    @abstractmethod
    def stop(self) -> None:
        """Stop it for good. It need not be running."""

    def remove(self) -> None:
        self.stop()
        self.file.unlink()

    def _try(self, *arguments: str) -> str | None:
        """Return what went wrong, if anything did."""
        if not (program := shutil.which(self.program)):
            return "it is not installed"
        try:
            done = subprocess.run(
                [program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired:
            return f"it gave no answer in {_PATIENCE_SECONDS} seconds"
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        return said or f"exit status {done.returncode}" if done.returncode else None

    def _run(self, *arguments: str) -> None:
        if fault := self._try(*arguments):
            raise LedgerError(f"`{shlex.join([self.program, *arguments])}` failed: {fault}")


class Systemd(Manager):
    name, program = "systemd", "systemctl"
    shows_log = f"journalctl --user -u {APP}"
    _UNIT = f"{APP}.service"

    @property
    def file(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user", self._UNIT)

    def unit(self, command: Command) -> bytes:
        return units.systemd_unit(command)

    def is_running(self) -> bool:
        # In a container, and under WSL by default, the program is there and nothing answers it.
        return not self._try("--user", "show-environment")

    def start(self) -> None:
        self._run("--user", "daemon-reload")
        self._run("--user", "enable", self._UNIT)
        self._try("--user", "reset-failed", self._UNIT)
        self._run("--user", "restart", self._UNIT)

    def stop(self) -> None:
        if self.is_running():
            self._run("--user", "disable", "--now", self._UNIT)
            self._try("--user", "reset-failed", self._UNIT)
        (self.file.parent / "default.target.wants" / self._UNIT).unlink(missing_ok=True)

    def remove(self) -> None:
        super().remove()
        self._try("--user", "daemon-reload")


class Launchd(Manager):
    name, program = "launchd", "launchctl"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{units.LABEL}.plist"

    @property
    def _log(self) -> Path:
        return Path.home() / "Library" / "Logs" / f"{APP}.log"

    @property
    def shows_log(self) -> str:
        return shlex.join(["tail", str(self._log)])

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    def unit(self, command: Command) -> bytes:
        return units.launchd_agent(command, self._log)

    def is_running(self) -> bool:
        return not self._try("print", self._domain)

    def start(self) -> None:
        self.stop()
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._try("enable", f"{self._domain}/{units.LABEL}")
        # `bootout` returns before the old process has ended, and until then the label is taken.
        for _ in range(10):
            if not self._try("bootstrap", self._domain, str(self.file)):
                return
            time.sleep(1)
        self._run("bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        self._try("bootout", f"{self._domain}/{units.LABEL}")


class TaskScheduler(Manager):
    name, program = "Task Scheduler", "schtasks"

    @property
    def file(self) -> Path:
        return self._places.config.with_name("task.xml")

    @property
    def _log(self) -> Path:
        return self._places.config.with_name("watch.log")

    @property
    def shows_log(self) -> str:
        return f'type "{self._log}"'

    def unit(self, command: Command) -> bytes:
        user = "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))
        return units.scheduled_task(command, user, self._log)

    def is_running(self) -> bool:
        return shutil.which(self.program) is not None

    def start(self) -> None:
        self._try("/End", "/TN", APP)
        self._run("/Create", "/TN", APP, "/XML", str(self.file), "/F")
        self._run("/Run", "/TN", APP)

    def stop(self) -> None:
        self._try("/End", "/TN", APP)
        if not self._try("/Query", "/TN", APP):
            self._run("/Delete", "/TN", APP, "/F")


_OF_PLATFORM: dict[str, type[Manager]] = {"darwin": Launchd, "win32": TaskScheduler}


def platform_manager(places: Places) -> Manager:
    return _OF_PLATFORM.get(sys.platform, Systemd)(places)
