"""Where the ledger, its keys and its settings live."""

from pathlib import Path
from typing import NamedTuple

from jcr_ledger.folders import PlainPlaces


class Places(NamedTuple):
    ledger: Path
    trust: Path
    config: Path

    @property
    def plain(self) -> PlainPlaces:
        return PlainPlaces(*self)

    @property
    def spool(self) -> Path:
        """The folder in which what `hook` and `proxy` record waits to be imported."""
        return Path(self.plain.spool)

    @property
    def name_in_trust(self) -> str:
        """What the trust folder's files about this ledger are called."""
        return self.plain.name_in_trust

    @property
    def erasures(self) -> Path:
        """The folder that remembers this ledger's erasures."""
        return Path(self.plain.erasures)

    @property
    def erased_values(self) -> Path:
        return Path(self.plain.erased_values)

    @property
    def state(self) -> Path:
        """The folder of small notes about this ledger, such as its last verdict. None of them is evidence."""
        return Path(self.plain.state)

    @classmethod
    def inside(cls, home: Path, ledger: Path | None = None) -> "Places":
        return cls._of(PlainPlaces.inside(home, ledger))

    @classmethod
    def find(cls, ledger: Path | None = None) -> "Places":
        return cls._of(PlainPlaces.find(ledger))

    @classmethod
    def _of(cls, plain: PlainPlaces) -> "Places":
        return cls(Path(plain.ledger), Path(plain.trust), Path(plain.config))


def shipped(name: str) -> Path:
    """A file that a wheel carries inside the package, and a checkout at its top."""
    package = Path(__file__).parent
    installed = package / "shipped" / name
    return installed if installed.exists() else package.parent / name
