"""What `status` prints."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import click
import msgspec

from jcr_ledger.cli.terminal import MINUTE, local_time, plain, print_labelled
from jcr_ledger.clients.registry import CLIENTS, client_named
from jcr_ledger.health.recording import Recording
from jcr_ledger.health.status import OPEN_DAYS, Contents, Status
from jcr_ledger.health.waiting import Waiting
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of, size_of
from jcr_ledger.record.event import utc_text

_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def print_status(status: Status, places: Places) -> None:
    contents, verified = status.contents, status.verified
    if status.is_held_up:
        print_labelled("Recording", "paused, until the fault below is mended", "red")
    else:
        print_labelled("Recording", _recording(status.recording), "green" if status.recording.is_on else "red")
    for number, line in enumerate(_last_events(status)):
        print_labelled("" if number else "Last event", line)
    if contents or status.waiting or not status.size:
        print_labelled("Waiting", _waiting(status.waiting), "yellow" if status.waiting else None)
    print_labelled(
        "Verified", f"{_ago(verified.at)}: {verified.verdict}" if verified else "never. Run `jcr-ledger verify`"
    )
    for number, line in enumerate(_pushes(status)):
        print_labelled("" if number else "Pushed", line)
    held = f"{count_of(contents.sessions, 'session')}, " if contents else ""
    print_labelled("Ledger", f"{held}{size_of(status.size)} in {places.ledger}" if status.size else "none yet")
    if contents:
        _print_open(contents)
    if status.faults:
        click.echo()
    for fault in status.faults:
        print_labelled("Fault", f"{fault.text.rstrip('.')}.", "red")
        print_labelled("", f"Run: {fault.command}")


def _recording(recording: Recording) -> str:
    hooked = [client.title for client, state in recording.hooks.items() if state == "installed"]
    hooks = f"hooks in {', '.join(hooked)}" if hooked else ""
    if not recording.watchers:
        return f"only at a session's end, by the {hooks}" if hooks else "no"
    watcher = max(recording.watchers, key=lambda each: each.watches_clients)
    since = local_time(_time_text(watcher.started), MINUTE)
    scope = "" if watcher.watches_clients else " named folders only"
    return f"yes, watching{scope} since {since}" + (f", and {hooks}" if hooks else "")


def _last_events(status: Status) -> Iterator[str]:
    if status.contents:
        last = _by_client(status)
        titles = {name: client_named(name).title if name in CLIENTS else plain(name) for name in last}
        for name, time in last.items():
            yield f"{titles[name]:<{max(map(len, titles.values()))}}  {_ago(time) if time else 'none'}"


def _by_client(status: Status) -> dict[str, str | None]:
    """The newest first, and then the clients that are here and have none."""
    last = dict.fromkeys(client.name for client in status.recording.hooks)
    last |= status.contents.last_events if status.contents else {}
    return dict(sorted(last.items(), key=lambda each: each[1] or "", reverse=True))


def _waiting(waiting: list[Waiting]) -> str:
    if not waiting:
        return "nothing: every session on disk is imported"
    text, expires = f"{count_of(len(waiting), 'session')} not yet imported", waiting[0].expires
    if expires is None:
        return text
    left = (expires - datetime.now(UTC)).total_seconds()
    when = f"in {_span(left)}, on {local_time(utc_text(expires), '%Y-%m-%d')}" if left > 60 else "at any moment"
    return f"{text}. {'It' if len(waiting) == 1 else 'The first'} expires {when}"


def _pushes(status: Status) -> Iterator[str]:
    if not status.remotes:
        yield "nowhere. `jcr-ledger setup --remote FOLDER-OR-BUCKET` adds a backup"
    for remote in status.remotes:
        behind = status.contents.events - remote.events if status.contents else 0
        when = f"{_ago(remote.pushed_at) if remote.pushed_at else 'never'} to {remote.address}"
        yield f"{when}; {count_of(behind, 'event')} to go" if behind > 0 else when


def _print_open(contents: Contents) -> None:
    if incidents := contents.incidents:
        text = f"{len(incidents):,} in the last {OPEN_DAYS} days. See `jcr-ledger audit --since {OPEN_DAYS}d`"
        print_labelled("Incidents", text, "yellow")
    else:
        print_labelled("Incidents", f"none in the last {OPEN_DAYS} days")
    if contents.secrets:
        print_labelled("Secrets", f"{contents.secrets:,} to rotate. See `jcr-ledger secrets`", "yellow")
    else:
        print_labelled("Secrets", "none to rotate")


def _span(seconds: float) -> str:
    size, unit = next((each for each in _UNITS if seconds >= 2 * each[0]), _UNITS[-1])
    return count_of(round(seconds / size), unit)


def _ago(time: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()
    return f"{_span(seconds)} ago" if seconds >= 60 else "just now" if seconds > -60 else local_time(time, MINUTE)


def _time_text(seconds: float) -> str:
    return utc_text(datetime.fromtimestamp(seconds, UTC))


def status_document(status: Status, places: Places) -> dict[str, Any]:
    contents, hooks = status.contents, {client.name: state for client, state in status.recording.hooks.items()}
    return {
        "ok": not status.faults,
        "recording": status.recording.is_on and not status.is_held_up,
        "watchers": [{**each._asdict(), "started": _time_text(each.started)} for each in status.recording.watchers],
        "clients": [
            {"client": name, "last_event": time, "hook": hooks.get(name)} for name, time in _by_client(status).items()
        ],
        "waiting": [
            {"client": each.client, "session_id": each.session, "expires": each.expires and utc_text(each.expires)}
            for each in status.waiting
        ],
        "last_verify": msgspec.to_builtins(status.verified),
        "remotes": [
            {"remote": each.address, "pushed_at": each.pushed_at, "events": each.events, "error": each.error}
            for each in status.remotes
        ],
        "ledger": str(places.ledger),
        "bytes": status.size,
        "events": contents and contents.events,
        "sessions": contents and contents.sessions,
        "incidents": contents and len(contents.incidents),
        "secrets": contents and contents.secrets,
        "faults": [each._asdict() for each in status.faults],
    }
