"""Where the ledger, its keys and its settings live. `hook` loads this on every tool call, so it imports little."""

from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.folders import LEDGER_NAME, ledger_and_config_folder


class Places(NamedTuple):
    ledger: Path
    trust: Path
    config: Path

    @property
    def spool(self) -> Path:
        """The folder in which what `hook` and `proxy` record waits to be imported."""
        return self.ledger.with_name(f"{self.ledger.name}.spool")

    @property
    def name_in_trust(self) -> str:
        """A ledger beside its trust folder is known there by its file name alone, so the two can move together."""
        name = Path(self.ledger.name) if self.ledger.parent == self.trust.parent else self.ledger
        return sha256(bytes(name)).hexdigest()[:16]

    @property
    def erasures(self) -> Path:
        """The folder that remembers this ledger's erasures."""
        return self.trust / "erasures" / self.name_in_trust

    @property
    def erased_values(self) -> Path:
        return self.erasures / "values.json"

    @property
    def state(self) -> Path:
        """The folder of small notes about this ledger, such as its last verdict. None of them is evidence."""
        return self.trust / "state" / self.name_in_trust

    @classmethod
    def inside(cls, home: Path, ledger: Path | None = None) -> "Places":
        home = home.expanduser().resolve()
        return cls((ledger or home / LEDGER_NAME).resolve(), home / "trust", home / "config.toml")

    @classmethod
    def find(cls, ledger: Path | None = None) -> "Places":
        found, config_folder = ledger_and_config_folder(ledger)
        return cls.inside(Path(config_folder), Path(found))


def shipped(name: str) -> Path:
    """A file that a wheel carries inside the package, and a checkout at its top."""
    package = Path(__file__).parent
    installed = package / "shipped" / name
    return installed if installed.exists() else package.parent / name
