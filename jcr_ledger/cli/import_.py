"""The `import` command."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.erasure_text import erasure_news
from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    json_option,
    keyring_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import fail, note, note_folders, note_waiting, plain, print_json
from jcr_ledger.clients.contract import Role
from jcr_ledger.clients.registry import CLIENTS, detectable, known_clients
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of, size_of
from jcr_ledger.progress import display

if TYPE_CHECKING:
    from jcr_ledger.importer.report import Report
    from jcr_ledger.privacy.policy import Privacy
    from jcr_ledger.trust.keyring import Keyring

FORMAT_NAMES = list(dict.fromkeys([*CLIENTS, *(each.name for each in detectable() if each.role is not Role.CAPTURE)]))
POLICY_NAMES = ("digest-only", "digest-preview", "redacted", "allow-raw")
LISTED = 50
_CHANGES = {
    "first": "new",
    "appended": "grown",
    "rewritten": "rewritten",
    "unknown": "read anew",
    "unchanged": "unchanged",
    "empty": "empty",
    "skipped": "not transcripts",
}


@click.command("import")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--format", "format_name", type=click.Choice(FORMAT_NAMES), help="Read every transcript as this.")
@click.option("--evidence-policy", type=click.Choice(POLICY_NAMES), help="How much text to keep.  [default: redacted]")
@click.option("--no-redact", is_flag=True, help="Keep secrets and personal data: the allow-raw policy.")
@click.option("--raw-field", multiple=True, metavar="NAME", help="With --no-redact, keep only this JSON field raw.")
@click.option("--i-understand-sensitive-data", "understood", is_flag=True, help="Needed with --no-redact.")
@click.option("--config", type=A_FILE, help="Use this config file.")
@keyring_option("Demand that archives and packs are signed by a key in this keyring.")
@click.option("-v", "--verbose", is_flag=True, help="Also count the records of types that are not known.")
@ledger_option
@json_option
def import_(
    paths: tuple[str, ...],
    format_name: str | None,
    evidence_policy: str | None,
    no_redact: bool,
    raw_field: tuple[str, ...],
    understood: bool,
    config: Path | None,
    keyring: "Keyring | None",
    verbose: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Add transcripts to the ledger, redacted and signed.

    PATH is a file, a folder, or - for standard input. With none, each client's own
    folders are read. Only what is new is added, so it is safe to run again. An archive or a pack
    is verified first, and one that fails is refused with exit status 1.

    \b
    jcr-ledger import
    claude -p "fix the tests" --output-format stream-json --verbose | jcr-ledger import -
    """
    from jcr_ledger.cli.next_import import prepare_answers
    from jcr_ledger.importer.unchanged import Inputs
    from jcr_ledger.privacy.policy import POLICIES, Privacy
    from jcr_ledger.sources.settings import load_privacy

    if (no_redact or raw_field or evidence_policy == "allow-raw") and not (no_redact and understood):
        raise click.UsageError("Keeping unredacted text needs both --no-redact and --i-understand-sensitive-data.")
    if no_redact and evidence_policy not in (None, "allow-raw"):
        raise click.UsageError(f"--no-redact is the allow-raw policy, and cannot be combined with {evidence_policy}.")
    places = find_places(ledger)
    # Stamped before anything is read, so that a change meanwhile is noticed next time.
    is_plain = not (format_name or evidence_policy or no_redact or config or keyring)
    inputs = Inputs(places, paths) if is_plain else None
    privacy = load_privacy(config or places.config)
    if chosen := "allow-raw" if no_redact else evidence_policy:
        privacy = Privacy(POLICIES[chosen], privacy.patterns, frozenset(raw_field))

    started, foresee = time.monotonic(), bool(inputs and inputs.is_stamped)
    report, looked_in = run_import(places, list(paths), privacy, format_name, keyring, foresee)
    if inputs and report.next:
        prepare_answers(inputs, partial(_tell_all, report.next, places, looked_in, bool(paths)))
    if as_json:
        print_json(_as_json(report, places, looked_in))
    else:
        print_summary(report, places, time.monotonic() - started, verbose=verbose)
    for error in report.errors + report.refused:
        fail(error)
    if report.errors or report.refused:
        raise SystemExit(2 if report.errors else 1)


def run_import(
    places: Places,
    paths: list[str],
    privacy: "Privacy",
    format_name: str | None = None,
    keyring: "Keyring | None" = None,
    foresee: bool = False,
    name_folders: bool = True,
) -> tuple["Report", list[str]]:
    from jcr_ledger.access.writing import writing
    from jcr_ledger.erase.catching_up import catch_up, has_new_patterns
    from jcr_ledger.importer.run import Importer
    from jcr_ledger.jep.importing import EvidenceFiles
    from jcr_ledger.sources.discovery import default_roots, discover

    looked_in = paths or [str(root) for root in default_roots()]
    present = paths or [root for root in looked_in if Path(root).exists()]
    if not paths:
        _note_roots(looked_in, name_folders)
    found = discover(present)
    with writing(places, note_waiting) as writer:
        importer = Importer(writer, privacy, places, format_name)
        catch_up(writer, places, importer.report)
        importer.report.has_new_patterns = has_new_patterns(writer, privacy)
        with display.get().bar("Importing") as progress:
            report = importer.run(found, progress, EvidenceFiles(keyring) if format_name in (None, "jep") else None)
        barren = [folder for folder in found.folders if paths and not importer.found_any_in(folder)]
        report.errors += [f"{folder}: no {known_clients()} transcript was found in this folder" for folder in barren]
        report.next = importer.next_report(found) if foresee else None
    return report, looked_in


def _note_roots(roots: list[str], name_folders: bool = True) -> None:
    from jcr_ledger.sources.wsl import windows_hint

    if name_folders:
        # Most people use few of the clients, so the others' folders are of interest only if nothing is found.
        note_folders("Looking in", [root for root in roots if Path(root).exists()] or roots, "not there")
    if hint := windows_hint(list(map(Path, roots))):
        note(hint)


def _tell_all(report: "Report", places: Places, looked_in: list[str], were_named: bool, as_json: bool) -> None:
    if not were_named:
        _note_roots(looked_in)
    if as_json:
        print_json(_as_json(report, places, looked_in))
    else:
        print_summary(report, places, 0)


def print_summary(report: "Report", places: Places, seconds: float, err: bool = False, verbose: bool = False) -> None:

    def say(label: str, text: str, colour: str | None = None) -> None:
        click.echo(f"{click.style(f'{label:<10}', fg=colour, bold=True)} {plain(text)}", err=err)

    def say_each(label: str, texts: list[str], colour: str | None = None) -> None:
        for number, text in enumerate(texts[:LISTED]):
            say("" if number else label, text, colour)
        if len(texts) > LISTED:
            say("", f"and {len(texts) - LISTED:,} more; --json lists them all")

    files = [
        f"{report.files[change]:,} {words}"
        for change, words in _CHANGES.items()
        if report.files[change] or change in ("first", "unchanged")
    ]
    added = f"{count_of(report.events, 'event')} from {size_of(report.bytes_read)} in {seconds:.1f} s"
    say("Imported", added if report.events else "nothing new", "green")
    say("Files", ", ".join(files))
    if report.sessions:
        say("Sessions", f"{len(report.sessions):,} new or changed")
    if report.reread:
        say("Reread", f"{count_of(len(report.reread), 'earlier session')}, which this release reads differently")
    for label, text in erasure_news(report):
        say(label, text, "yellow")
    if report.unknown and verbose:
        kinds = ", ".join(f"{kind} ({number:,})" for kind, number in report.unknown.most_common(8))
        say("Unknown", f"{count_of(report.unknown.total(), 'record')} of unknown type, kept: {kinds}", "yellow")
    say_each("Damaged", [f"{path}:{line}: {cause}; the line is kept" for path, line, cause in report.damaged], "yellow")
    say_each(
        "Unfinished",
        [f"{path}:{line}: half written; it will be read once it is whole" for path, line in report.unfinished],
    )
    rewritten = [
        f"{path}: {count_of(gone, 'step')} gone, and both versions kept. See `jcr-ledger diff {session}`"
        for path, session, gone in report.rewritten
    ]
    say_each("Rewritten", rewritten, "yellow")
    say_each("Unsigned", [f"{path}: no signature was checked" for path in report.unsigned], "yellow")
    say_each("Skipped", report.skipped)
    say("Ledger", str(places.ledger))
    if report.sessions and not err:
        from jcr_ledger.access.reading import reading
        from jcr_ledger.cli.report_text import top_lines

        with reading(places.ledger) as db:
            for line in top_lines(db, report.sessions):
                say(*line)
    if not report.files.total() and not report.errors:
        say("Next", "No transcripts were found. Give `jcr-ledger import` a file or folder, or try `jcr-ledger demo`.")


def _as_json(report: "Report", places: Places, looked_in: list[str]) -> dict[str, Any]:
    names = {"first": "new", "appended": "grown", "unknown": "read_anew"}
    return {
        "ledger": str(places.ledger),
        "looked_in": looked_in,
        "files": {names.get(change, change): report.files[change] for change in _CHANGES},
        "events": report.events,
        "bytes_read": report.bytes_read,
        "sessions": sorted(report.sessions),
        "reread": report.reread,
        "redacted_again": report.redacted_again,
        "notes": [f"{label}: {text}" for label, text in erasure_news(report)],
        "unknown": dict(report.unknown),
        "damaged": [{"path": path, "line": line, "cause": cause} for path, line, cause in report.damaged],
        "unfinished": [{"path": path, "line": line} for path, line in report.unfinished],
        "rewritten": [
            {"path": path, "session_id": session, "removed_steps": gone} for path, session, gone in report.rewritten
        ],
        "skipped": report.skipped,
        "unsigned": report.unsigned,
        "refused": report.refused,
        "errors": report.errors,
    }
