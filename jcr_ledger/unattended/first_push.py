"""The step of `setup` that starts an encrypted backup."""

import os
from collections.abc import Callable, Sequence

from jcr_ledger.places import Places
from jcr_ledger.remote import settings
from jcr_ledger.remote.encryption import Identities, checked_recipients, create_identity
from jcr_ledger.remote.manifest import TextChoice
from jcr_ledger.remote.push import default_name, push
from jcr_ledger.remote.storage import full_address
from jcr_ledger.unattended.step import SetupStep


def remote_step(places: Places, given: str, recipients: Sequence[str], on_added: Callable[[str], None]) -> SetupStep:
    """With no `recipients` a key is made. A remote that is known already keeps its choices."""
    address, recipients = full_address(given), checked_recipients(recipients)
    if settings.remembered_at(places, address):
        return SetupStep("remote", f"`watch` pushes to {address}. `jcr-ledger push` can change how")
    key = places.config.with_name("backup-key.txt")

    def take() -> None:
        readers = recipients or (Identities(key).recipients if key.exists() else [create_identity(key)])
        remote = settings.Remote(address, default_name(places), TextChoice("encrypted", tuple(sorted(readers))))
        on_added(address)
        push(places, remote, is_chosen=True)

    advice = [] if recipients else [f"Move {key} to a password manager. Without it nobody can read the backup's text."]
    if address.startswith("s3://") and os.environ.get("AWS_ACCESS_KEY_ID"):
        advice.append("The service does not get the AWS keys in your environment. Put them in ~/.aws/credentials.")
    reader = "your key" if recipients else f"the key in {key}"
    text = f"Push to {address} now and from then on, with text encrypted for {reader}"
    return SetupStep("remote", text, take, advice=" ".join(advice) or None)
