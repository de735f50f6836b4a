"""The `erase` command."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.imported import existing_ledger, imported_session
from jcr_ledger.cli.options import A_FILE, json_option, ledger_option, yes_option
from jcr_ledger.cli.remote_text import warn_of_versions
from jcr_ledger.cli.terminal import note, note_waiting, plain, print_json
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.erase.eraser import Erasures
    from jcr_ledger.privacy.policy import Privacy
    from jcr_ledger.remote.settings import Remote
    from jcr_ledger.store.writer import Writer

LISTED = 20
_FATES = {
    "session": "all of its content",
    "before": "its content before that time",
    "copies": "its copy of that history; its own steps stay",
    "value": "{}; the rest stays readable",
    "steps": "the steps that hold {}, since its lines are not all kept",
}


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--before", metavar="DATE", help="Erase everything older than this local date or time.")
@click.option(
    "--value", metavar="-", help="Erase one value wherever it occurs. With -, it is read from standard input."
)
@click.option("--patterns", is_flag=True, help="Erase what your redaction patterns find in stored text.")
@click.option("--config", type=A_FILE, help="Use this config file.")
@yes_option
@ledger_option
@json_option
def erase(
    sessions: tuple[str, ...],
    before: str | None,
    value: str | None,
    patterns: bool,
    config: Path | None,
    yes: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Remove a session, old history or a leaked value for good.

    The text goes and the events stay, so the ledger still verifies. Forks lose their copies, and later
    imports do not bring it back. The agents' own transcripts are not touched.

    \b
    jcr-ledger erase --before 2026-01-01
    jcr-ledger erase --value -
    """
    from jcr_ledger.access.writing import writing
    from jcr_ledger.cli.times import parse_time
    from jcr_ledger.erase.finishing import finish, remove_old_bytes
    from jcr_ledger.sources.settings import load_privacy

    if bool(sessions) + (before is not None) + (value is not None) + patterns != 1:
        raise click.UsageError("Give either sessions, --before, --value or --patterns.")
    before = None if before is None else parse_time("--before", before)
    places = existing_ledger(ledger)
    privacy = load_privacy(config or places.config)
    if patterns and not privacy.patterns:
        raise LedgerError(f"{config or places.config} has no patterns. They go under [redaction.patterns].")
    is_piped = value == "-" and not sys.stdin.isatty()
    value = value and _read_value(value)
    with writing(places, note_waiting) as writer:
        _take_in_spool(writer, places, privacy)
        erasures = _prepare(writer, privacy, sessions, before, value)
        _describe(erasures, writer, places, "what the patterns find" if patterns else "the value")
        if erasures.kinds and not yes:
            _confirm(is_piped)
        # Keeping a value out for good takes a yes too, even where there is nothing to erase yet.
        if erasures.kinds or yes:
            finish(writer, places)
        else:
            writer.db.rollback()
            # Running the command again finishes an erasure that was interrupted.
            remove_old_bytes(writer.db, places)
    if as_json:
        counts = {name: getattr(erasures, name) for name in ("texts", "chunks", "occurrences", "in_identifiers")}
        print_json({"sessions": erasures.kinds, **counts, "copies_in": sorted(erasures.originals)})
    elif erasures.kinds:
        click.echo("Erased. Backups and exports made earlier still hold it.")
        for remote in _remotes_with_text(places):
            click.echo(plain(f"So does {remote.address}, until the next push. To push now, run `jcr-ledger push`."))
            warn_of_versions(remote)
    else:
        click.echo("Nothing to erase.")
    if value and not erasures.kinds and not erasures.in_identifiers:
        what = "those lines, taken as one value" if "\n" in value else "that value"
        future = "Later imports will leave it out." if yes else "Add --yes to keep it out of later imports."
        note(f"The ledger does not hold {what}. {future}")
    if erasures.in_identifiers:
        raise SystemExit(1)


def _read_value(given: str) -> str:
    try:
        if given != "-":
            return given.encode().decode()  # Fails on bytes that the shell could not decode.
        if sys.stdin.isatty():
            return str(click.prompt("Value to erase", hide_input=True, err=True))
        return sys.stdin.buffer.read().decode("utf-8-sig").strip()
    except UnicodeError:
        raise LedgerError("The value is not UTF-8, as everything in the ledger is. Give it as UTF-8.") from None


def _confirm(value_was_piped: bool) -> None:
    if value_was_piped:
        # The pipe is used up, so the answer comes from the terminal itself.
        if not sys.stderr.isatty():
            raise LedgerError("Nothing was erased, because there is no terminal to ask on. Add --yes to go ahead.")
        sys.stdin = Path("CONIN$" if sys.platform == "win32" else "/dev/tty").open(encoding="utf-8")  # noqa: SIM115
    click.confirm("This cannot be undone. Erase? (--yes skips this question)", abort=True, err=True)


def _take_in_spool(writer: "Writer", places: Places, privacy: "Privacy") -> None:
    """What waits there must not keep the bytes either. This also brings old readings up to date."""
    from jcr_ledger.importer.run import Importer
    from jcr_ledger.sources.discovery import Found

    if errors := Importer(writer, privacy, places).run(Found()).errors:
        raise LedgerError(f"Nothing was erased, because the spool cannot be imported: {errors[0]}")


def _prepare(
    writer: "Writer", privacy: "Privacy", sessions: tuple[str, ...], before: str | None, value: str | None
) -> "Erasures":
    from jcr_ledger.erase.eraser import Eraser
    from jcr_ledger.erase.redaction import redact_with_patterns
    from jcr_ledger.erase.sessions import erase_before, erase_sessions
    from jcr_ledger.erase.value import erase_value

    eraser = Eraser(writer)
    if sessions:
        erase_sessions(eraser, dict.fromkeys(imported_session(writer, name) for name in sessions))
    elif before is not None:
        erase_before(eraser, before)
    elif value is not None:
        erase_value(eraser, value, privacy)
    else:
        redact_with_patterns(eraser := Eraser(writer, "patterns"), privacy)
    return eraser.erasures


def _session_label(writer: "Writer", session_id: str) -> str:
    sql = "SELECT client, substr(started_at, 1, 10), tool_calls FROM sessions WHERE session_id = ?"
    for client, day, calls in writer.db.execute(sql, (session_id,)).fetchall():
        return f"{session_id} ({', '.join(filter(None, (client, day, count_of(calls, 'call'))))})"
    return session_id


def _remotes_with_text(places: Places) -> list["Remote"]:
    from jcr_ledger.remote.settings import remembered

    # A damaged list of remotes must not stand in the way of an erasure.
    with suppress(LedgerError):
        return [each for each in remembered(places) if each.text.mode != "none"]
    return []


def _describe(erasures: "Erasures", writer: "Writer", places: Places, what: str) -> None:
    from jcr_ledger.store.absent import lost_by_erasing

    if erasures.kinds:
        found = f"The value occurs {count_of(erasures.occurrences, 'time')}. " if erasures.occurrences else ""
        note(f"{found}To be erased from {count_of(len(erasures.kinds), 'session')}:")
    for session_id, kind in list(erasures.kinds.items())[:LISTED]:
        note(f"  {_session_label(writer, session_id)}: {_FATES[kind].format(what)}")
    if len(erasures.kinds) > LISTED:
        note(f"  and {len(erasures.kinds) - LISTED:,} more")
    for session_id in sorted(erasures.originals):
        note(f"It was forked from {session_id}, which keeps the history that they share unless you name it too.")
    if (lost := sorted(lost_by_erasing(writer.db, erasures.kinds))) and _remotes_with_text(places):
        note(
            f"The next push also deletes from the remote all text of {count_of(len(lost), 'session')}, such as "
            f"{lost[0]}, since this clone lacks the part that should stay. To keep it, use a clone with --identity."
        )
    if erasures.in_identifiers:
        note(f"The value stays in the ids or names of {count_of(erasures.in_identifiers, 'event')}, which are hashed.")
    for aside in sorted(places.ledger.parent.glob("*.old")):
        note(f"{aside} was set aside by `trust --start-over`, and is not erased. Delete it yourself.")
