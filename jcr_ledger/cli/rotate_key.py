"""The `rotate-key` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.signing import ALGORITHMS
from jcr_ledger.cli.terminal import note_waiting, print_result
from jcr_ledger.plurals import count_of


@click.command("rotate-key")
@click.argument("path", required=False, type=A_FILE)
@click.argument("kid", required=False)
@click.option("--alg", type=ALGORITHMS, help="[default: that of the keyring's active key]")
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
