"""The state of the recorder, and its faults. It takes the quick checks of a writer; the full ones are `verify`'s."""

import shlex
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.access import privacy_key
from jcr_ledger.access.last_verify import LastVerify, last_verify
from jcr_ledger.access.remembered import missing_batches
from jcr_ledger.alerts.channels import command_fault, configured_policy
from jcr_ledger.alerts.memory import is_failing
from jcr_ledger.config import read_config
from jcr_ledger.derive.incidents import Incident, ranked
from jcr_ledger.derive.rotation import to_rotate
from jcr_ledger.derive.schema import todays_schema
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.health.recording import Recording, recording
from jcr_ledger.health.waiting import Waiting, waiting_sessions
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of
from jcr_ledger.record.event import utc_text
from jcr_ledger.remote.settings import Remote, remembered
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.store import database
from jcr_ledger.store.key_events import trusted_key
from jcr_ledger.store.proofs import newest_checkpoint
from jcr_ledger.store.signed_schema import claimed_schema
from jcr_ledger.trust.keys import public_bytes, signing_keys
from jcr_ledger.trust.pins import PinError, read_pin
from jcr_ledger.unattended.managers import platform_manager
from jcr_ledger.unattended.record import setup_record

# Nothing closes an incident, so it counts as open for this long.
OPEN_DAYS = 7
# A session that is not imported is a fault once it is this close to being deleted, or a watcher has left it this long.
EXPIRY_WARNING = timedelta(days=7)
WATCHER_SECONDS = 600
_STOP_ALL = ("config", "ledger")


class Fault(NamedTuple):
    code: str
    text: str
    command: str


@dataclass
class Contents:
    events: int
    sessions: int
    # By client.
    last_events: dict[str, str | None]
    incidents: list[Incident]
    secrets: int


@dataclass
class Status:
    recording: Recording
    verified: LastVerify | None
    size: int = 0
    # None if the ledger is missing, cannot be trusted or awaits its upgrade.
    contents: Contents | None = None
    remotes: list[Remote] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    @property
    def is_held_up(self) -> bool:
        """Whether something would record, but for a fault."""
        return self.recording.is_on and any(each.code in (*_STOP_ALL, "paused") for each in self.faults)


def status_of(places: Places, named_ledger: Path | None = None) -> Status:
    status = Status(recording(places), last_verify(places))
    for file in (places.ledger, Path(f"{places.ledger}-wal")):
        with suppress(OSError):
            status.size += file.stat().st_size
    try:
        _read_ledger(places, status)
    except PinError as error:
        status.faults.append(Fault("ledger", str(error), "jcr-ledger trust"))
    except LedgerError as error:
        status.faults.append(Fault("ledger", f"Nothing can be added to the ledger: {error}", "jcr-ledger verify"))
    if status.verified and status.verified.verdict == "broken" and not status.faults:
        text = f"The last verify found the ledger broken ({', '.join(status.verified.codes)})"
        status.faults.append(Fault("broken", text, "jcr-ledger verify"))
    status.faults += _setting_faults(places)
    status.faults += [*_recording_faults(places, status), *_waiting_faults(status)]
    try:
        status.remotes = remembered(places)
    except LedgerError as error:
        status.faults.append(Fault("push", str(error), "jcr-ledger push REMOTE"))
    for remote in status.remotes:
        if remote.error:
            cause = remote.error.partition("\n")[0]
            status.faults.append(Fault("push", f"The last push failed: {cause}", "jcr-ledger push"))
    if named_ledger:
        status.faults = [_for_ledger(each, named_ledger) for each in status.faults]
    return status


def _for_ledger(fault: Fault, ledger: Path) -> Fault:
    is_ours = fault.command.startswith("jcr-ledger ")
    return fault._replace(command=f"{fault.command} --ledger {shlex.quote(str(ledger))}") if is_ours else fault


def _read_ledger(places: Places, status: Status) -> None:
    pin = read_pin(places)
    if not places.ledger.exists():
        if pin and pin.checkpoint.size:
            raise TamperedError(f"it is missing, and with it {count_of(pin.checkpoint.size, 'event')}")
        status.waiting = waiting_sessions(None, places)
        return
    with database.reading(places.ledger) as db:
        if pin is None:
            raise PinError("This machine has no pinned checkpoint for the ledger, as happens when one is moved")
        events = newest_checkpoint(db, pin).size
        if privacy_key.is_lost(db, places):
            raise PinError("The ledger's privacy key is lost or replaced, as happens with a clone on a new machine")
        if trusted_key(db, pin).public not in map(public_bytes, signing_keys(places.trust)):
            raise PinError("The key that signed the ledger is lost or replaced")
        if missing_batches(db, places):
            raise PinError("The ledger lacks erasures that were made, as happens when a backup is restored")
        status.waiting = waiting_sessions(db, places)
        # Reading it through a temporary upgrade could take minutes.
        if claimed_schema(db) == todays_schema():
            status.contents = _contents(db, events)
        else:
            status.faults.append(Fault("upgrade", "Another release last wrote the ledger", "jcr-ledger import"))


def _contents(db: sqlite3.Connection, events: int) -> Contents:
    clients = db.execute("SELECT client, count(*), max(ended_at) FROM summary_sessions GROUP BY 1").fetchall()
    last_events = {client: last for client, _, last in clients if client}
    incidents = ranked(db, utc_text(datetime.now(UTC) - timedelta(days=OPEN_DAYS)))
    return Contents(events, sum(count for _, count, _ in clients), last_events, incidents, len(to_rotate(db)))


def _setting_faults(places: Places) -> Iterator[Fault]:
    def edit(path: Path) -> str:
        return f'$EDITOR "{path}"'

    try:
        load_privacy(places.config)
    except LedgerError as error:
        yield Fault("config", f"Nothing is recorded while the config file is faulty. {error}", edit(places.config))
        return
    alerts = read_config(places.config).alerts
    if policy := configured_policy(places, alerts):
        from jcr_ledger.audit.policy import load_policy

        try:
            load_policy(policy, places)
        except (LedgerError, OSError) as error:
            yield Fault("policy", f"The policy for alerts cannot be read. {error}", edit(policy))
    if alerts.command and (fault := command_fault(places)):
        yield Fault("alert_command", f"The alert command last failed: {fault}", "jcr-ledger watch --test-alert")


def _recording_faults(places: Places, status: Status) -> Iterator[Fault]:
    record, watchers = setup_record(places), status.recording.watchers
    if record and record.manager and not watchers:
        text = f"The service is not running. Its log: `{platform_manager(places).shows_log}`"
        yield Fault("service_stopped", text, "jcr-ledger setup")
    elif not status.recording.is_on:
        # With neither a service manager nor a client that has hooks, a second `setup` would change nothing.
        is_in_vain = record and not any(status.recording.hooks.values()) and not platform_manager(places).is_running()
        yield Fault("not_recording", "Nothing is recording", "jcr-ledger watch" if is_in_vain else "jcr-ledger setup")
    for client, state in status.recording.hooks.items():
        if state == "stale":
            yield Fault("hook", f"{client.title}'s hook runs a Python that is gone", "jcr-ledger hook --install")
        elif record and state in ("missing", "unreadable") and client.name in record.hooked:
            yield Fault("hook", f"{client.title} no longer has the hook", "jcr-ledger setup")
    if watchers and is_failing(places, "import") and not any(each.code in _STOP_ALL for each in status.faults):
        yield Fault("paused", "`watch` is running, but its imports fail", "jcr-ledger import")


def _waiting_faults(status: Status) -> Iterator[Fault]:
    soon, long_ago = datetime.now(UTC) + EXPIRY_WARNING, time.time() - WATCHER_SECONDS
    is_watched = any(each.watches_clients and each.started < long_ago for each in status.recording.watchers)
    if expiring := sum(each.expires is not None and each.expires < soon for each in status.waiting):
        text = f"{count_of(expiring, 'session')} not yet imported may be deleted within {EXPIRY_WARNING.days} days"
        yield Fault("expiring", text, "jcr-ledger import")
    elif left := sum(is_watched and each.since < long_ago for each in status.waiting):
        text = f"`watch` has left {count_of(left, 'session')} waiting for over {WATCHER_SECONDS // 60} minutes"
        yield Fault("behind", text, "jcr-ledger import")
