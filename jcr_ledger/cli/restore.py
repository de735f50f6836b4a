"""`restore`: put sessions back where their client looks for them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, yes_option
from jcr_ledger.cli.terminal import MINUTE, fail, local_time, note, note_waiting, plain, print_json
from jcr_ledger.errors import InputError, TamperedError
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.recover.sessions import Restoration

_LISTED = 20


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--missing", is_flag=True, help="Every session whose transcript is gone. It asks first.")
@click.option("--user", metavar="NAME", help="The user name to put back in paths.  [default: yours]")
@yes_option
@ledger_option
@json_option
def restore(
    sessions: tuple[str, ...], missing: bool, user: str | None, yes: bool, ledger: Path | None, as_json: bool
) -> None:
    """Put expired or deleted sessions back, to resume them.

    Subagents and side files come too, and no file is ever replaced. Secrets stay placeholders. A
    broken session is refused with exit status 1.

    \b
    jcr-ledger restore 8e2c0487
    jcr-ledger restore --missing
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.access.writing import writing
    from jcr_ledger.recover.sessions import missing_sessions, needed_first, plan, put_back
    from jcr_ledger.sources.fingerprints import Marker
    from jcr_ledger.sources.settings import load_privacy
    from jcr_ledger.store.queries import find_session
    from jcr_ledger.trust.keys import Keys
    from jcr_ledger.trust.pins import read_pin
    from jcr_ledger.verify.session import OpenSession, session_checker

    if bool(sessions) == missing:
        raise click.UsageError("Name the sessions to restore, or give --missing.")
    if user is not None and (user in ("", ".", "..") or "/" in user or "\\" in user):
        raise click.UsageError("--user takes the name of a home folder, such as ada.")
    places = find_places(ledger)
    pin, privacy, marker = read_pin(places), load_privacy(places.config), Marker(Keys.throwaway(places.trust).privacy)
    planned: list[Restoration] = []
    refused: dict[str, InputError | TamperedError] = {}
    with reading(places.ledger) as db:
        check = session_checker(db, pin)
        named = list(missing_sessions(db)) if missing else [find_session(db, each) for each in sessions]
        tried: set[str] = set()

        def add(session_id: str) -> None:
            if session_id in tried:
                return
            tried.add(session_id)
            try:
                restoration = plan(OpenSession(db, session_id, check(session_id)), marker, user)
                for needed in needed_first(db, restoration):
                    add(needed)
            except (InputError, TamperedError) as error:
                refused[session_id] = error
            else:
                planned.extend([restoration] if session_id in named or not restoration.existing else [])

        for session_id in named:
            add(session_id)
        if missing and (planned := [each for each in planned if not each.existing]) and not yes:
            _confirm(planned)
        if planned:
            with writing(places, note_waiting) as writer:
                for each in planned:
                    try:
                        put_back(each, writer, privacy)
                    except InputError as error:
                        refused[each.session.id] = error
    done = [each for each in planned if each.session.id not in refused]
    if as_json:
        failed = [{"session_id": name, "status": "refused", "why": str(error)} for name, error in refused.items()]
        print_json([*map(_as_json, done), *failed])
    else:
        _print(done, is_all=missing and not refused)
    for refusal in refused.values():
        (note if missing and isinstance(refusal, InputError) else fail)(str(refusal))
    if any(isinstance(refusal, TamperedError) for refusal in refused.values()):
        raise SystemExit(1)
    if refused and not missing:
        raise SystemExit(2)


def _confirm(planned: list["Restoration"]) -> None:
    for each in planned[-_LISTED:]:
        session = each.session
        note(f"{local_time(session.started_at, MINUTE)}  {session.id}  {each.client.title}  {session.folder or ''}")
    if len(planned) > _LISTED:
        note(f"and {len(planned) - _LISTED:,} earlier")
    click.confirm(f"Restore {count_of(len(planned), 'session')}? (--yes skips this question)", abort=True, err=True)


def _as_json(each: "Restoration") -> dict[str, Any]:
    return {
        "session_id": each.session.id,
        "status": "restored" if each.written else "present",
        "client": each.client.name,
        "path": str(each.existing or each.placements[0].path),
        "written": list(map(str, each.written)),
        "placeholders": len(each.placeholders),
        "resume": each.resume_command,
    }


def _print(done: list["Restoration"], is_all: bool) -> None:
    if is_all and not done:
        click.echo("No session is missing.")
    for each in done:
        if not each.written:
            click.echo(plain(f"Session {each.session.id} is still at {each.existing}. Nothing was replaced."))
            continue
        others = f" and {count_of(len(each.written) - 1, 'more file')}" if each.written[1:] else ""
        click.echo(plain(f"Restored {each.written[0]}{others}"))
        click.secho(plain(f"  {each.resume_command}"), bold=True)
        if each.session.folder and not Path(each.session.folder).is_dir():
            click.secho("  That folder is not on this machine. Make it first, or see --user.", dim=True)
    if any(each.written for each in done):
        count = len({placeholder for each in done for placeholder in each.placeholders})
        click.echo(
            f"Secrets, e-mail addresses and phone numbers stay placeholders ({count:,} here). Images are left out."
        )
