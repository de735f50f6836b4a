"""What the commands that make keys or sign with them share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.terminal import refuse
from jcr_ledger.errors import InputError

if TYPE_CHECKING:
    from jcr_ledger.jep_format.evidence import Evidence
    from jcr_ledger.places import Places
    from jcr_ledger.trust.keyring import Keyring

ALGORITHMS = click.Choice(("Ed25519", "HS256"), case_sensitive=False)


def refuse_to_sign_if_broken(evidence: "Evidence", path: Path, places: "Places", keyring: "Keyring") -> None:
    """Signatures are checked where the key is at hand, since a new one would paper over a wrong one."""
    from jcr_ledger.jep.files import verify_evidence
    from jcr_ledger.jep_format.envelope import kid_of

    if evidence.kind != "archive":
        raise InputError(f"{path} is a {evidence.kind}, and only an archive's events can be signed. Import it instead.")
    knows_signer = any(kid_of(event.get("signature")) in keyring.kids for event in evidence.records)
    if problems := verify_evidence(evidence, path, places, keyring if knows_signer else None).problems():
        refuse(f"{path} fails verification, so nothing was signed: {problems[0]}.")
