"""The `pack` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    force_option,
    json_option,
    keyring_option,
    ledger_option,
    output_option,
)
from jcr_ledger.cli.terminal import print_result, refuse
from jcr_ledger.errors import InputError

if TYPE_CHECKING:
    from jcr_ledger.places import Places
    from jcr_ledger.privacy.policy import Privacy
    from jcr_ledger.trust.keyring import Keyring


@click.command()
@click.argument("session")
@click.argument("more", nargs=-1, type=A_FILE, metavar="[--evidence FILE...]")
@output_option
@click.option("--evidence", "files", multiple=True, type=A_FILE, help="Add these files as they are, unredacted.")
@keyring_option("Sign with this keyring's active key.  [default: the ledger's key]")
@click.option(
    "--evidence-policy",
    type=click.Choice(("digest-only", "digest-preview", "redacted")),
    help="How much text goes in.  [default: the configured policy]",
)
@force_option
@ledger_option
@json_option
def pack(
    session: str,
    more: tuple[Path, ...],
    output: Path,
    files: tuple[Path, ...],
    keyring: "Keyring | None",
    evidence_policy: str | None,
    force: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Write a session or an archive as one signed file.

    A session's pack holds its events, redacted texts, HTML replay and inclusion proofs. Whoever
    receives it needs the public keyring, which `jcr-ledger public-keys` writes.

    \b
    jcr-ledger pack last -o session.jcrpack
    """
    from jcr_ledger.jep.signer import signing_keyring
    from jcr_ledger.jep_format.evidence import check, open_pack
    from jcr_ledger.privacy.policy import POLICIES, Privacy
    from jcr_ledger.share.output import write_output
    from jcr_ledger.sources.settings import load_privacy

    if more and not files:
        raise click.UsageError(f"A pack holds one session. To add {more[0]} as a file, put --evidence before it.")
    places = find_places(ledger)
    privacy = load_privacy(places.config)
    privacy = Privacy(POLICIES[evidence_policy or privacy.policy.name], privacy.patterns)
    keyring = keyring or signing_keyring(places)
    content = _packed(session, places, privacy, keyring, [*files, *more])
    evidence = open_pack(content)
    if problems := check(evidence, keyring).problems():
        refuse(f"The pack would fail verification, so it was not written: {problems[0]}.")
    write_output(output, [content], force)
    members, kid = sorted(evidence.members), evidence.records[0]["signature"]["kid"]
    sentence = f"Wrote {output} ({len(content):,} bytes), signed by {kid}: {', '.join(members)}"
    print_result(as_json, sentence, path=str(output), bytes=len(content), kid=kid, members=members)


def _packed(name: str, places: "Places", privacy: "Privacy", keyring: "Keyring", files: list[Path]) -> bytes:
    from jcr_ledger.cli.sessions import open_session, refuse_if_broken
    from jcr_ledger.cli.signing import refuse_to_sign_if_broken
    from jcr_ledger.jep.files import evidence_at
    from jcr_ledger.jep.packing import pack_archive, pack_session
    from jcr_ledger.share import html

    evidence = evidence_at(name)
    if evidence and evidence.kind == "declared archive":
        # Its envelope has no place for a signature, so it is packed as a session, with the file beside it.
        if len({str(event.get("session_id")) for event in evidence.records}) > 1:
            raise InputError(f"{name} holds several sessions, and a pack holds one. Import it, and pack one of them.")
        files = [Path(name), *files]
    elif evidence:
        refuse_to_sign_if_broken(evidence, Path(name), places, keyring)
        return pack_archive(evidence, places, privacy, keyring, files, html.export)
    with open_session(places, name) as opened:
        refuse_if_broken(opened)
        return pack_session(opened, places, privacy, keyring, files, html.export)
