"""Where opencode keeps its data."""

import os
from pathlib import Path

FORMAT = "opencode"
# The folder of JSON files that came before the database.
STORAGE = "storage"


def data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"


def chosen_database() -> Path | None:
    """As opencode takes it: a relative name lies in the data folder."""
    chosen = os.environ.get("OPENCODE_DB")
    return data_folder() / chosen if chosen else None


def is_storage(folder: Path) -> bool:
    """Other programs have folders of that name. The database's releases keep one too, with no session in it."""
    signs = ("session/*/ses_*.json", "session_diff/ses_*.json")
    return (folder / "migration").is_file() or any(any(folder.glob(sign)) for sign in signs)
