"""Text segments in the age format (age-encryption.org/v1), so that they can be decrypted without us."""

from collections.abc import Iterable
from pathlib import Path

import pyrage

from jcr_ledger.errors import LedgerError
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.trust.files import write_private

_SECRET = "AGE-SECRET-KEY-"
_HOW = "`age-keygen -o FILE` or `jcr-ledger keygen --age FILE` makes a pair"


def checked_recipients(given: Iterable[str]) -> tuple[str, ...]:
    recipients = set()
    for each in map(str.strip, given):
        if each.upper().startswith(_SECRET):
            raise LedgerError("--recipient: that is the secret key. Give the public one, which starts with age1.")
        try:
            recipients.add(str(pyrage.x25519.Recipient.from_str(each)))
        except pyrage.RecipientError:
            raise LedgerError(f"--recipient: expected an age public key, which starts with age1. {_HOW}.") from None
    return tuple(sorted(recipients))


def encrypt(content: bytes, recipients: Iterable[str]) -> bytes:
    encrypted: bytes = pyrage.encrypt(content, [pyrage.x25519.Recipient.from_str(each) for each in recipients])
    return encrypted


def create_identity(path: Path) -> str:
    """Write a file as `age-keygen` does, and return its recipient."""
    identity = pyrage.x25519.Identity.generate()
    try:
        write_private(path, f"# public key: {identity.to_public()}\n{identity}\n".encode(), overwrite=False)
    except FileExistsError:
        raise LedgerError(f"{path} exists, and a key is never overwritten. Choose another name.") from None
    return str(identity.to_public())


class Identities:
    """The secret keys in an identity file. With no file there are none."""

    def __init__(self, path: Path | None = None) -> None:
        self._secrets = _read_secrets(path) if path else []
        self.recipients = {str(pyrage.x25519.Identity.from_str(each).to_public()) for each in self._secrets}

    def decrypt(self, name: str, content: bytes) -> bytes:
        try:
            plain: bytes = pyrage.decrypt(content, [pyrage.x25519.Identity.from_str(each) for each in self._secrets])
        except (pyrage.DecryptError, OSError):
            raise DamagedError("changed", f"{name} is not what was pushed: it does not decrypt") from None
        return plain


def _read_secrets(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeError:
        raise LedgerError(f"{path}: it is not UTF-8. Save it as UTF-8, and without a passphrase.") from None
    secrets = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            try:
                pyrage.x25519.Identity.from_str(line)
            except pyrage.IdentityError:
                raise LedgerError(
                    f"{path}:{number}: expected an age secret key, which starts with {_SECRET}1."
                ) from None
            secrets.append(line)
    if not secrets:
        raise LedgerError(f"{path}: it holds no age secret key. {_HOW}.")
    return secrets
