"""`recover`: a file or a folder as it was."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import SECOND, local_time, note, plain, print_json, print_table, width
from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.recover.calls import RecordedCall
    from jcr_ledger.recover.version import Version

_DOUBTS_SHOWN, _CALLS_LISTED = 6, 100


@click.command()
@click.argument("path")
@click.option("--at", "time", metavar="TIME", help="As it was then: a date, a time, or a span back such as 2h.")
@click.option("--before", metavar="CALL", help="As it was just before this call.")
@click.option("--after", metavar="CALL", help="As this call left it.")
@click.option("--list", "lists", is_flag=True, help="List the file's versions, or the folder's files.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The file or folder to write.  [default: standard output]"
)
@click.option("--force", is_flag=True, help="Overwrite files that exist.")
@ledger_option
@json_option
def recover(
    path: str,
    time: str | None,
    before: str | None,
    after: str | None,
    lists: bool,
    output: Path | None,
    force: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Get back a file or folder that was deleted or changed.

    It gives the last known content, and says whether that is exact. Run it in a checkout of the
    repository: where the ledger has only edits, it starts from git's HEAD. The exit status is 1 if
    nothing is known, or a session that it was built from is broken.

    \b
    jcr-ledger recover src/cart.py --list
    jcr-ledger recover src/cart.py -o cart.py
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.policy import local_spelling
    from jcr_ledger.audit.trace import find_call
    from jcr_ledger.cli.times import parse_time
    from jcr_ledger.git.repository import current_repository
    from jcr_ledger.recover.calls import END
    from jcr_ledger.recover.committed import Committed
    from jcr_ledger.recover.finding import find
    from jcr_ledger.recover.folders import versions_below
    from jcr_ledger.recover.history import Recovery
    from jcr_ledger.trust.pins import read_pin

    if not path.strip():
        raise click.UsageError("PATH is empty. Name a file or a folder.")
    if sum(each is not None for each in (time, before, after)) > 1:
        raise click.UsageError("Give only one of --at, --before and --after.")
    if lists and output:
        raise click.UsageError("--list writes nothing. Leave out --list or -o.")
    until = None if time is None else (parse_time("--at", time, allow_span=True), sys.maxsize)
    places = find_places(ledger)
    pin, redact, repository = read_pin(places), local_spelling(places).redact, current_repository()
    with reading(places.ledger) as db:
        committed = Committed(db, repository, redact) if repository else None
        recovery, found = Recovery(db, committed), find(db, path, redact, committed)
        history = recovery.history(found.path)
        if (name := after if before is None else before) is not None:
            # Looking among the file's own calls first spares a search of the whole ledger.
            own = [each for each in history.calls if name in (each.call_id, each.event_id)]
            call = own[0] if len(own) == 1 else recovery.calls.named(find_call(db, name, None)[1], found.path)
            until = call.time, call.seq + (before is None)
        files = dict(versions_below(recovery, found, until)) if found.below or history.is_folder() else None
        listed = list(history.versions(until or END, _CALLS_LISTED)) if lists and files is None else []
        if files is not None:
            versions = list(files.values())
        else:
            versions = [each for *_, each in listed] if lists else [history.at(until) if until else history.last()]
        exit_if_broken(first_fault(db, pin, [{"session_id": name} for each in versions for name in each.session_ids]))
    if found.elsewhere:
        note(f"It is also in {count_of(len(found.elsewhere), 'other checkout')}, such as {found.elsewhere[0]}.")
    if files is not None:
        _give_folder(found.path, files, output, force, as_json)
    elif lists:
        _list_versions(found.path, listed, as_json)
        if sum(call.moment < (until or END) for call in history.calls) > _CALLS_LISTED:
            note(f"These are from its last {_CALLS_LISTED} calls. Add --at or --before for earlier ones.")
    else:
        _give_file(versions[0], output, force, as_json)
        if versions[0].content is None and history.calls and not as_json:
            note("`--list` shows what is known. If the calls only edited it, run this in a checkout of its repository.")
    if all(version.content is None for version in versions):
        raise SystemExit(1)


def _give_file(version: "Version", output: Path | None, force: bool, as_json: bool) -> None:
    from jcr_ledger.recover.wording import built_from, doubt_text, version_json
    from jcr_ledger.share.output import write_output

    if version.content is not None and output:
        output.parent.mkdir(parents=True, exist_ok=True)
        write_output(output, [version.encoded], force)
    if as_json:
        print_json(
            {**version_json(version), "written": str(output) if output and version.content is not None else None}
        )
        return
    if version.content is None:
        note(f"No content of {version.path} is known.")
        return
    if not output:
        # Bytes go to a pipe as they are. On a terminal they could drive it.
        click.echo(plain(version.content, one_line=False) if sys.stdout.isatty() else version.encoded, nl=False)
    last = version.last_call
    as_of = f", as of {local_time(last.time, SECOND)}" if last and last.time else ""
    note(f"{version.path}{as_of}, from {built_from(version)}.")
    if lost_to := version.lost_to:
        note(f"That is before call {lost_to.name}, which deleted it or may have discarded it.")
    wrote = f"Wrote {output} ({count_of(len(version.encoded), 'byte')}). " if output else ""
    note(wrote + ("Exact." if version.is_exact else "Not exact:"))
    for doubt in version.doubts[:_DOUBTS_SHOWN]:
        note(f"  {doubt_text(doubt)}")
    if version.doubts[_DOUBTS_SHOWN:]:
        note(f"  and {len(version.doubts) - _DOUBTS_SHOWN:,} more; --json lists them")


def _verdict(version: "Version") -> str:
    from jcr_ledger.recover.wording import doubt_text

    if version.content is None:
        return "content unknown"
    return "exact" if version.is_exact else f"not exact: {doubt_text(version.doubts[0])}"


def _list_versions(path: str, listed: list[tuple["RecordedCall", str, "Version"]], as_json: bool) -> None:
    from jcr_ledger.recover.wording import MADE_BY, call_json, version_json

    if as_json:
        print_json([{"how": how, **call_json(call), **version_json(version)} for call, how, version in listed])
    elif not listed:
        note(f"No content of {path} is known.")
    else:
        click.secho(plain(path), bold=True, fg="cyan")
        rows = [
            (
                local_time(call.time, SECOND), MADE_BY[how],
                ("" if each.content is None else "--before " if how == "original" else "--after ") + call.name,
                each.line_count, "" if how in ("delete", "discard") else _verdict(each),
            )
            for call, how, each in listed
        ]  # fmt: skip
        print_table(("TIME", "VERSION", "CALL", "LINES", "CONTENT"), rows, width(), fixed=4)


def _give_folder(path: str, files: dict[str, "Version"], output: Path | None, force: bool, as_json: bool) -> None:
    from jcr_ledger.recover.wording import version_json

    known = {name: version for name, version in files.items() if version.content is not None}
    left_out = _write_below(output, known, force) if output else {}
    if as_json:
        rows: list[dict[str, Any]] = [
            {"name": name, **version_json(version), "left_out": left_out.get(name)}
            | {"written": str(output / name) if output and name in known and name not in left_out else None}
            for name, version in files.items()
        ]
        is_exact = bool(files) and all(version.is_exact for version in files.values())
        print_json({"path": path, "exact": is_exact, "files": rows})
    elif not files:
        note(f"No content below {path} is known.")
    else:
        click.secho(plain(path), bold=True, fg="cyan")
        table = [(name, each.line_count, left_out.get(name) or _verdict(each)) for name, each in files.items()]
        print_table(("FILE", "LINES", "CONTENT"), table, width(), fixed=2)
        if output:
            note(f"Wrote {count_of(len(known) - len(left_out), 'file')} to {output}.")
        elif known:
            note("Add -o FOLDER to write them.")
        note("Files that no call wrote or read are not in the ledger.")
    if left_out:
        raise InputError(f"{count_of(len(left_out), 'file')} could not be written.")


def _write_below(folder: Path, files: dict[str, "Version"], force: bool) -> dict[str, str]:
    """Return why each file that was left out was."""
    from jcr_ledger.recover.folders import place_in
    from jcr_ledger.share.output import write_output

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a folder is to be recovered. Choose another name.")
    left_out = {}
    for name, version in files.items():
        try:
            place = place_in(folder, name.split("/"))
            if place.is_file() and place.read_bytes() == version.encoded:
                continue
            if place.exists() and not force:
                raise InputError("another file is there; --force overwrites it")
            place.parent.mkdir(parents=True, exist_ok=True)
            write_output(place, [version.encoded], force)
        except (LedgerError, OSError) as error:
            left_out[name] = f"not written: {error}"
    return left_out
