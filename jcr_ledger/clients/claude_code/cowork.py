"""Claude Desktop's Cowork runs Claude Code with a settings folder for each session."""

import os
from pathlib import Path

_SESSIONS = "local-agent-mode-sessions/*/*"


def cowork_roots(config: Path) -> list[Path]:
    """The folders of transcripts that exist now. The rest of a session's folder holds the user's own files."""
    home = Path.home()
    packages = Path(os.environ.get("LOCALAPPDATA") or home / "AppData" / "Local") / "Packages"
    app_data = [
        home / "Library" / "Application Support",
        Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming"),
        # Windows gives the packaged app a roaming folder of its own.
        *packages.glob("Claude_*/LocalCache/Roaming"),
        config,
    ]
    patterns = [f"Claude/{_SESSIONS}/{session}/.claude/projects" for session in ("local_*", "agent/local_*")]
    return sorted(root for folder in app_data for pattern in patterns for root in folder.glob(pattern))
