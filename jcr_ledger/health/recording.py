"""What is recording now: watchers, and the hooks in the clients' settings."""

import os
import shutil
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from jcr_ledger.capture import hook_settings
from jcr_ledger.capture.presence import Presence, watchers
from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.hook_payloads import Hooks
from jcr_ledger.errors import LedgerError
from jcr_ledger.folders import LEDGER_NAME, conventional_folders
from jcr_ledger.places import Places
from jcr_ledger.unattended.plan import found_clients

# `stale` is a hook whose Python is gone, and `elsewhere` one that records in another ledger.
HookState = Literal["installed", "missing", "stale", "elsewhere", "unreadable"]


class Recording(NamedTuple):
    watchers: list[Presence]
    # Each client that has run here, and its hook if it can have one.
    hooks: dict[Client, HookState | None]

    @property
    def is_on(self) -> bool:
        return bool(self.watchers) or "installed" in self.hooks.values()


def recording(places: Places) -> Recording:
    hooks = {client: _hook_state(client.hooks, places) if client.hooks else None for client in found_clients()}
    return Recording(watchers(places), hooks)


def _hook_state(hooks: Hooks, places: Places) -> HookState:
    try:
        entry = hook_settings.installed(hooks)
    except (LedgerError, OSError):
        return "unreadable"
    if entry is None:
        return "missing"
    if not shutil.which(Path(entry.program).expanduser()):
        return "stale"
    return "installed" if _ledger_of(entry).resolve() == places.ledger else "elsewhere"


def _ledger_of(entry: hook_settings.Entry) -> Path:
    if entry.ledger:
        return entry.ledger
    # An entry for Windows names no variables, and gets the user's own.
    home = (os.environ if sys.platform == "win32" else entry.variables).get("JCR_HOME")
    return Path(home or conventional_folders()[0], LEDGER_NAME).expanduser()
