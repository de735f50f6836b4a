"""Commands for keys, and for signing with them."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.options import (
    A_FILE,
    ANY_FILE,
    find_places,
    force_option,
    json_option,
    keyring_option,
    ledger_option,
    optional_output_option,
    output_option,
)
from jcr_ledger.cli.terminal import note_waiting, print_result, refuse
from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.jep_format.evidence import Evidence
    from jcr_ledger.places import Places
    from jcr_ledger.trust.keyring import Keyring

_ALGORITHMS = click.Choice(("Ed25519", "HS256"), case_sensitive=False)


@click.command()
@click.argument("path", type=ANY_FILE)
@click.option("--kid", default="local-1", show_default=True, help="The key's name in signatures.")
@click.option("--alg", type=_ALGORITHMS, default="Ed25519", help="[default: Ed25519]")
@json_option
def keygen(path: Path, kid: str, alg: str, as_json: bool) -> None:
    """Make a keyring with one new key.

    An existing file is never overwritten. Anyone who can check an HS256 signature can also make
    one. Ed25519 has a public half to give away.

    \b
    jcr-ledger keygen team-keyring.json --kid team-1
    """
    from jcr_ledger.trust.keyring import create_keyring

    create_keyring(path, kid, alg)
    print_result(as_json, f"Wrote {path}, with the {alg} key {kid}. Keep it secret.", path=str(path), kid=kid, alg=alg)


@click.command("rotate-key")
@click.argument("path", required=False, type=A_FILE)
@click.argument("kid", required=False)
@click.option("--alg", type=_ALGORITHMS, help="[default: that of the keyring's active key]")
@ledger_option
@json_option
def rotate_key(path: Path | None, kid: str | None, alg: str | None, ledger: Path | None, as_json: bool) -> None:
    """Sign with a new key from now on.

    With PATH and KID, the key is added to that keyring. With neither, it is the ledger's own.
    What the old key signed still verifies.

    \b
    jcr-ledger rotate-key team-keyring.json team-2
    jcr-ledger rotate-key
    """
    if path and kid is not None:
        from jcr_ledger.trust.keyring import rotate_keyring

        alg = rotate_keyring(path, kid, alg)
        print_result(
            as_json, f"Added the {alg} key {kid} to {path}, and made it active.", path=str(path), kid=kid, alg=alg
        )
        return
    if path or alg == "HS256":
        raise click.UsageError("Give both PATH and KID. With neither, the ledger's own Ed25519 key is rotated.")
    from jcr_ledger.access import writing as opening

    key, waiting = opening.rotate_key(find_places(ledger), note_waiting)
    fate = f"is kept until the next write to {count_of(waiting, 'other ledger')}" if waiting else "was destroyed"
    sentence = f"The ledger's key is now {key}. The old key signed the handover, and {fate}."
    print_result(as_json, sentence, key=str(key), ledgers_on_old_keys=waiting)


@click.command("public-keys")
@click.argument("path", required=False, type=A_FILE)
@optional_output_option
@force_option
@ledger_option
@json_option
def public_keys(path: Path | None, output: Path | None, force: bool, ledger: Path | None, as_json: bool) -> None:
    """Write a keyring with no secret, for whoever verifies.

    It has the public keys of the keyring at PATH, or else of the ledger.

    \b
    jcr-ledger public-keys -o public.json
    """
    from jcr_ledger.jep.signer import public_keyring
    from jcr_ledger.share.output import write_output
    from jcr_ledger.trust.keyring import read_keyring

    ring = read_keyring(path).without_secrets() if path else public_keyring(find_places(ledger))
    if not ring.kids and path:
        raise LedgerError(f"{path} has only HS256 keys, which have no public half. Add one with --alg Ed25519.")
    if not ring.kids:
        raise LedgerError("The ledger has no key yet. Run `jcr-ledger import` first.")
    if output is None:
        click.echo(ring.as_bytes(), nl=False)
        return
    if path and output.exists() and output.samefile(path):
        raise LedgerError(f"That would destroy the secret keys in {path}. Choose another name.")
    write_output(output, [ring.as_bytes()], force)
    kids = sorted(ring.kids)
    print_result(as_json, f"Wrote {output}, with the public keys of {', '.join(kids)}.", path=str(output), kids=kids)


@click.command()
@click.argument("archive", type=A_FILE)
@keyring_option("Sign with this keyring's active key.", required=True)
@output_option
@click.option("--alg", type=_ALGORITHMS, help="Which active key, if there are two.  [default: Ed25519]")
@force_option
@ledger_option
@json_option
def sign(
    archive: Path, keyring: "Keyring", output: Path, alg: str | None, force: bool, ledger: Path | None, as_json: bool
) -> None:
    """Sign each event of an archive.

    One that fails verification is refused with exit status 1.

    \b
    jcr-ledger sign archive.jsonl --keyring team-keyring.json -o signed.jsonl
    """
    from jcr_ledger.jep.files import load
    from jcr_ledger.jep_format.envelope import as_lines, signed
    from jcr_ledger.share.output import write_output

    evidence = load(archive)
    refuse_to_sign_if_broken(evidence, archive, find_places(ledger), keyring)
    write_output(output, as_lines(signed(evidence.records, keyring, alg)), force)
    count = len(evidence.records)
    print_result(as_json, f"Wrote {output}, with {count:,} signed events.", path=str(output), events=count)


def refuse_to_sign_if_broken(evidence: "Evidence", path: Path, places: "Places", keyring: "Keyring") -> None:
    """Signatures are checked where the key is at hand, since a new one would paper over a wrong one."""
    from jcr_ledger.jep.files import verify_evidence
    from jcr_ledger.jep_format.envelope import kid_of

    if evidence.kind != "archive":
        raise InputError(f"{path} is a {evidence.kind}, and only an archive's events can be signed. Import it instead.")
    knows_signer = any(kid_of(event.get("signature")) in keyring.kids for event in evidence.records)
    if problems := verify_evidence(evidence, path, places, keyring if knows_signer else None).problems():
        refuse(f"{path} fails verification, so nothing was signed: {problems[0]}.")
