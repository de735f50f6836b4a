"""`verify`, of the ledger or of a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.evidence_text import LISTED, print_file_report, print_layers, print_notes, print_verdict
from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    json_option,
    ledger_option,
    remote_name_option,
    trusted_keyring_option,
)
from jcr_ledger.cli.remote_text import anchor_document, print_anchor
from jcr_ledger.cli.terminal import MINUTE, local_time, plain, print_json, print_more
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.remote.anchor import Anchor
    from jcr_ledger.trust.keyring import Keyring
    from jcr_ledger.verify.report import Verification


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@trusted_keyring_option
@click.option(
    "--profile",
    "profiles",
    multiple=True,
    is_flag=False,
    flag_value="all",
    metavar="LAYER",
    help="Demand these layers, separated by commas, or `all`.",
)
@click.option("--checkpoint", "kept", multiple=True, type=A_FILE, help="Show that the ledger extends this checkpoint.")
@click.option("--remote", metavar="REMOTE", help="Show that the ledger extends every checkpoint pushed there.")
@remote_name_option("With --remote, only those pushed under this name.")
@click.option("--sources", is_flag=True, help="Compare the transcripts on disk too. A rewritten one is exit status 1.")
@click.option(
    "--recompute", is_flag=True, help="Work out the derived rows again, and compare them with the signed ones."
)
@click.option("--event", type=A_FILE, help="Check a proof against this event, and not the one that it carries.")
@ledger_option
@json_option
def verify(
    file: Path | None,
    keyring: "Keyring | None",
    profiles: tuple[str, ...],
    kept: tuple[Path, ...],
    remote: str | None,
    name: str | None,
    sources: bool,
    recompute: bool,
    event: Path | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Check that nothing in the ledger, or in FILE, changed.

    FILE is an archive, a pack, a proof, a jep-runtime archive or event, or another ledger.

    \b
    jcr-ledger verify
    jcr-ledger verify --remote s3://acme-ledgers/agents
    jcr-ledger verify session.jcrpack --keyring public.json

    \b
    Exit status 0  anchored: every layer holds, up to a trusted key or checkpoint
                   valid: another program's file passes the layers that were checked
                1  broken: the evidence is wrong
                2  the check could not run
                3  unanchored: consistent, but nothing trusted vouches for it
    """
    demanded = [layer.strip() for profile in profiles for layer in profile.split(",")]
    if file and _is_database(file):
        file, ledger = None, file
    if file and (kept or remote or sources or recompute):
        raise click.UsageError("--checkpoint, --remote, --sources and --recompute are for the ledger. Leave out FILE.")
    if file:
        raise SystemExit(_verify_file(file, find_places(ledger), keyring, demanded, event, as_json))
    if event:
        raise click.UsageError("--event goes with a proof. Give the proof as FILE.")
    if name and remote is None:
        raise click.UsageError("--name goes with --remote.")
    places = find_places(ledger)
    anchor = None if remote is None else _read_anchor(places, remote, name)
    raise SystemExit(_verify_ledger(places, keyring, demanded, kept, anchor, sources, recompute, as_json))


def _read_anchor(places: Places, remote: str, name: str | None) -> "Anchor":
    from jcr_ledger.remote.anchor import read_anchor
    from jcr_ledger.remote.pushes import checked_name
    from jcr_ledger.remote.storage import full_address

    return read_anchor(places, full_address(remote), name and checked_name(name))


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _verify_file(
    file: Path, places: Places, keyring: "Keyring | None", demanded: list[str], event: Path | None, as_json: bool
) -> int:
    from jcr_ledger.jep.files import verify_file
    from jcr_ledger.jep_format.lines import BOM, read_line

    line = read_line(event.read_bytes().removeprefix(BOM)) if event else None
    if line and not line.record:
        raise LedgerError(f"{event}: expected one event, such as a line of an archive: {line.detail}")
    evidence, report = verify_file(file, places, keyring, demanded, line)
    if event and evidence.kind != "proof":
        raise click.UsageError(f"--event goes with a proof, and {file} is not one.")
    if as_json:
        print_json(report.as_json())
    else:
        print_file_report(report)
    return report.exit_code


def _verify_ledger(
    places: Places,
    keyring: "Keyring | None",
    demanded: list[str],
    kept: tuple[Path, ...],
    anchor: "Anchor | None",
    sources: bool,
    recompute: bool,
    as_json: bool,
) -> int:
    from jcr_ledger.access.last_verify import remember_verify
    from jcr_ledger.verify.keyring import verify_with
    from jcr_ledger.verify.ledger import check_against_rules
    from jcr_ledger.verify.report import LAYERS

    # Every layer of a ledger is run anyway.
    if unknown := sorted(set(demanded) - {"all", *LAYERS}):
        raise click.UsageError(f"A ledger has no {unknown[0]} layer. Its layers are {', '.join(LAYERS)}.")
    notes = {**{str(path): _read_note(path) for path in kept}, **(anchor.notes if anchor else {})}
    result = verify_with(places, notes, keyring, in_parallel=True)
    if anchor:
        result.findings += anchor.findings
        result.warnings += anchor.warnings
    if recompute and not result.findings:
        check_against_rules(places, result)
    # Failing against someone else's keyring says nothing of this ledger's health.
    if not keyring:
        remember_verify(places, result)
    is_sound = not result.findings
    result.findings += anchor.gaps if anchor else []
    document = {**result.as_json(), **({"remote": anchor_document(anchor)} if anchor else {})}
    if not as_json:
        _print_verification(result, is_sound)
        if anchor:
            print_anchor(anchor, result.events, is_broken=not is_sound)
    if sources and not result.findings:
        return _compare_sources(places, document, as_json) or result.exit_code
    if as_json:
        print_json(document)
    return result.exit_code


def _compare_sources(places: Places, document: dict[str, Any], as_json: bool) -> int:
    from jcr_ledger.cli.sources_text import print_sources, sources_document
    from jcr_ledger.versions.on_disk import compare_sources

    on_disk = compare_sources(places)
    if as_json:
        print_json({**document, "sources": sources_document(on_disk)})
    else:
        print_sources(on_disk)
    return int(any(each.status == "rewritten" for each in on_disk))


def _read_note(path: Path) -> str:
    from jcr_ledger.trust.notes import NoteError, read_checkpoint

    try:
        # Text mode undoes what an editor or a mail program does to line endings.
        note = path.read_text("utf-8-sig").strip() + "\n"
        read_checkpoint(note)
    except NoteError as error:
        raise LedgerError(f"{path}: {error}. Give a file that `jcr-ledger checkpoint` wrote.") from None
    except UnicodeError:
        raise LedgerError(f"{path}: it is not UTF-8. Save it as UTF-8.") from None
    return note


def _print_verification(result: "Verification", is_sound: bool) -> None:
    from jcr_ledger.verify.report import TRUST_REASONS

    held = f"{count_of(result.events, 'event')} in {count_of(result.sessions, 'session')}"
    meaning = {
        "anchored": f"{held}, unchanged up to the trusted checkpoint.",
        "unanchored": f"{held} are consistent, but nothing trusted vouches for them. "
        "Give --checkpoint, or run `jcr-ledger trust`.",
        "broken": "the ledger is unchanged, but its backup on the remote is incomplete."
        if is_sound
        else "the ledger is not the one that was signed.",
    }
    print_verdict(result.verdict, meaning[result.verdict])
    print_layers(result)
    if result.trust_events or result.erasures or result.warnings:
        click.echo()
    for event in result.trust_events:
        size = event.get("given_up_events")
        given_up = "" if size is None else f", giving up a checkpoint of {size} events"
        _print_act("Trusted by hand", event, f"{TRUST_REASONS.get(event.get('reason', ''), '')}{given_up}")
    for erasure in result.erasures[-LISTED:]:
        _print_act("Erased", erasure, f"{erasure['what']} session {erasure['session_id']}")
    print_more(len(result.erasures) - LISTED, "--json")
    print_notes(result.warnings)


def _print_act(act: str, event: dict[str, Any], what: str) -> None:
    click.secho(plain(f"{act} on {local_time(event['timestamp'], MINUTE)}: {what}."), fg="yellow")
