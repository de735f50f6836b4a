"""Finding the ledger and the config folder, as plain strings. `hook` asks before it loads anything, even pathlib."""

# ruff: noqa: PTH111, PTH118

import os
import sys

APP = "jcr-ledger"
# The variables that move the ledger or its keys.
FOLDER_VARIABLES = ("JCR_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
LEDGER_NAME = "ledger.db"

# What platformdirs would say, which takes ten times as long to load as this: the data and the config folder.
_USUAL = {"linux": ("~/.local/share", "~/.config"), "darwin": ("~/Library/Application Support",) * 2}


def conventional_folders() -> tuple[str, str]:
    """Ours for data and for settings, by the platform's conventions."""
    if sys.platform in _USUAL and not any(name in os.environ for name in FOLDER_VARIABLES[1:]):
        data, config = (os.path.join(os.path.expanduser(each), APP) for each in _USUAL[sys.platform])
        return data, config
    import platformdirs

    return platformdirs.user_data_dir(APP, appauthor=False), platformdirs.user_config_dir(APP, appauthor=False)


def ledger_and_config_folder(ledger: str | os.PathLike[str] | None) -> tuple[str, str]:
    """Follow `JCR_LEDGER` and `JCR_HOME` if they are set, else the platform's conventions. Links are resolved."""
    home = os.environ.get("JCR_HOME")
    data, config = (home, home) if home else conventional_folders()
    ledger = ledger or os.environ.get("JCR_LEDGER") or os.path.join(data, LEDGER_NAME)
    return os.path.realpath(os.path.expanduser(ledger)), os.path.realpath(os.path.expanduser(config))
