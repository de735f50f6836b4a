"""Where the ledger, its keys and its settings live, as plain strings. `hook` cannot wait for pathlib to load."""

# ruff: noqa: PTH111, PTH118, PTH119, PTH120

import os
import sys
from hashlib import sha256

APP = "jcr-ledger"
# The variables that move the ledger or its keys.
FOLDER_VARIABLES = ("JCR_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
LEDGER_NAME = "ledger.db"

# What platformdirs would say, which takes ten times as long to load as this: the data and the config folder.
_USUAL = {"linux": ("~/.local/share", "~/.config"), "darwin": ("~/Library/Application Support",) * 2}

AnyPath = str | os.PathLike[str]


class PlainPlaces:
    """`Places` has the same as paths, and says what each is for."""

    def __init__(self, ledger: AnyPath, trust: AnyPath, config: AnyPath) -> None:
        self.ledger, self.trust, self.config = os.fspath(ledger), os.fspath(trust), os.fspath(config)
        self.spool = f"{self.ledger}.spool"
        # A ledger beside its trust folder is known there by its file name alone, so the two can move together.
        is_beside = os.path.normcase(os.path.dirname(self.ledger)) == os.path.normcase(os.path.dirname(self.trust))
        name = os.path.basename(self.ledger) if is_beside else self.ledger
        self.name_in_trust = sha256(os.fsencode(name)).hexdigest()[:16]
        self.erasures = os.path.join(self.trust, "erasures", self.name_in_trust)
        self.erased_values = os.path.join(self.erasures, "values.json")
        self.state = os.path.join(self.trust, "state", self.name_in_trust)

    @classmethod
    def inside(cls, home: AnyPath, ledger: AnyPath | None = None) -> "PlainPlaces":
        """Links are resolved."""
        home = os.path.realpath(os.path.expanduser(home))
        ledger = os.path.realpath(ledger or os.path.join(home, LEDGER_NAME))
        return cls(ledger, os.path.join(home, "trust"), os.path.join(home, "config.toml"))

    @classmethod
    def find(cls, ledger: AnyPath | None = None) -> "PlainPlaces":
        """Follow `JCR_LEDGER` and `JCR_HOME` if they are set, else the platform's conventions."""
        home = os.environ.get("JCR_HOME")
        data, config = (home, home) if home else conventional_folders()
        ledger = ledger or os.environ.get("JCR_LEDGER") or os.path.join(data, LEDGER_NAME)
        return cls.inside(config, os.path.expanduser(ledger))


def conventional_folders() -> tuple[str, str]:
    """Ours for data and for settings, by the platform's conventions."""
    if sys.platform in _USUAL and not any(name in os.environ for name in FOLDER_VARIABLES[1:]):
        data, config = (os.path.join(os.path.expanduser(each), APP) for each in _USUAL[sys.platform])
        return data, config
    import platformdirs

    return platformdirs.user_data_dir(APP, appauthor=False), platformdirs.user_config_dir(APP, appauthor=False)


def content_of(*path: str) -> bytes | None:
    """None if there is no such file."""
    try:
        with open(os.path.join(*path), "rb") as file:  # noqa: PTH123
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
