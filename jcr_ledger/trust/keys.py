"""The two secret files in the trust folder. Each line of either is 32 random bytes in hex.

Every ledger under one trust folder shares them. `privacy.key` has one line, and never changes. The last
line of `signing.key` is the present key. Any above it are retired, oldest first, and stay only until each
ledger that is pinned to one has had it sign a handover.
"""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from jcr_ledger.errors import LedgerError
from jcr_ledger.trust.files import make_private_folder, write_private

KEY_BYTES = 32
SIGNING, PRIVACY = "signing.key", "privacy.key"

# Stands in for a privacy key that was never made, so that placeholders at least agree within one command.
_PASSING_KEY = secrets.token_bytes(KEY_BYTES)


@dataclass(frozen=True)
class Keys:
    signing: Ed25519PrivateKey
    privacy: bytes
    retired: tuple[Ed25519PrivateKey, ...] = ()

    @classmethod
    def load(cls, folder: Path) -> "Keys":
        """Read the keys, making them on first use."""
        if not (folder / SIGNING).exists() or not (folder / PRIVACY).exists():
            with held_keys(folder) as keys:
                return keys
        *retired, signing = signing_keys(folder)
        return cls(signing, _read(folder / PRIVACY)[-1], tuple(retired))

    @classmethod
    def throwaway(cls, folder: Path) -> "Keys":
        """Keys for a ledger in memory. An existing privacy key is used, so that placeholders match the real one's."""
        return cls(Ed25519PrivateKey.generate(), stored_privacy_key(folder) or _PASSING_KEY)


def stored_privacy_key(folder: Path) -> bytes | None:
    return next(reversed(_read(folder / PRIVACY)), None)


def privacy_key_id(key: bytes) -> str:
    return blake2b(b"key id", digest_size=8, key=key).hexdigest()[:8]


def public_bytes(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def signing_keys(folder: Path) -> list[Ed25519PrivateKey]:
    return [Ed25519PrivateKey.from_private_bytes(seed) for seed in _read(folder / SIGNING)]


@contextmanager
def held_keys(folder: Path) -> Iterator[Keys]:
    """The keys, which nobody else can change meanwhile. A ledger's own lock would not keep out another ledger."""
    from filelock import FileLock

    make_private_folder(folder)
    with FileLock(folder / "keys.lock", mode=0o600):
        for path in (folder / SIGNING, folder / PRIVACY):
            if not path.exists():
                _write(path, [_new()])
        yield Keys.load(folder)


def add_signing_key(folder: Path) -> None:
    """Retire the present key. Call it with the keys held."""
    _write(folder / SIGNING, [*_read(folder / SIGNING), _new()])


def destroy_retired(folder: Path, pinned: Collection[bytes]) -> None:
    """Destroy the keys that are older than every pinned public key. Call it with the keys held.

    A newer one may still be needed: a pin lags when a crash comes straight after a handover.
    """
    keys = signing_keys(folder)
    oldest = next((at for at, key in enumerate(keys) if public_bytes(key) in pinned), len(keys) - 1)
    if oldest:
        _write(folder / SIGNING, [key.private_bytes_raw() for key in keys[oldest:]])
    # A killed write leaves its draft, which holds the same secrets.
    for draft in folder.glob(f".{SIGNING}.*"):
        draft.unlink()


def _new() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def _read(path: Path) -> list[bytes]:
    try:
        keys = [bytes.fromhex(line) for line in path.read_text("utf-8-sig").split()]
    except FileNotFoundError:
        return []
    except ValueError:
        keys = []
    if {len(key) for key in keys} != {KEY_BYTES}:
        raise LedgerError(f"{path}: not a key: expected {KEY_BYTES * 2} hex digits. Restore it from a backup.")
    return keys


def _write(path: Path, keys: list[bytes]) -> None:
    write_private(path, b"".join(key.hex().encode() + b"\n" for key in keys))
