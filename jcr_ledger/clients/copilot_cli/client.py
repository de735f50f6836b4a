"""GitHub Copilot CLI: where it keeps its sessions, and in which formats."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jcr_ledger.clients.contract import Client, Format, GitFacts, ItemSource, OwnPaths, Role, UncheckedMode

if TYPE_CHECKING:
    from jcr_ledger.clients.reader import Identity

_FOLDER = r"(?:/\.copilot|\$copilot_home)"
_SESSION_ID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_SAVED_SESSION = re.compile(rf"session_{_SESSION_ID}_\d+\.json")


class CopilotCli(Client):
    name = "copilot-cli"
    title = "Copilot CLI"
    formats = (
        Format("copilot-cli", 1, f"{__package__}.reader:CopilotReader", is_first_hand=True),
        Format("copilot-saved", 1, f"{__package__}.saved:SavedReader", Role.PLACED, is_first_hand=True),
    )
    tool_table = f"{__package__}.tools:TOOLS"
    shares_tool_names = True
    pairing_name = f"{__package__}.pairing:CopilotPairing"
    contents_name = f"{__package__}.contents:CopilotContents"
    restorer_name = f"{__package__}.restorer:CopilotRestorer"
    variables = ("COPILOT_HOME", "XDG_STATE_HOME")
    unchecked_commands = (
        "copilot --allow-all|--allow-all-tools|--yolo",
        "copilot COPILOT_ALLOW_ALL=true|COPILOT_ALLOW_ALL=1|COPILOT_ALLOW_ALL=y*",
    )
    settings_commands = ("copilot mcp add", "copilot plugin install")
    own_paths = OwnPaths(
        hints=("copilot", "/.github/hooks"),
        folder=_FOLDER,
        # The agent is expected to write its plan and its notes into a session's folder.
        transcripts=rf"{_FOLDER}/(?:(?:history-)?session-state(?:/[^/]+(?:/(?:events\.jsonl|\*))?)?\Z|session-store\.db)",
        settings=rf"{_FOLDER}/(?:(?:settings|config|mcp-config|permissions-config)\.json\Z|hooks/)"
        r"|/\.github/(?:hooks/[^/]+|copilot/settings(?:\.local)?)\.json\Z",
    )
    modes = ("manual", "assisted", "allow-all")
    unchecked_mode = UncheckedMode("allow-all", "allow-all")
    marks_each_response = False

    def roots(self) -> list[Path]:
        chosen, state = os.environ.get("COPILOT_HOME"), os.environ.get("XDG_STATE_HOME")
        folders = [Path(chosen).expanduser()] if chosen else [Path.home() / ".copilot"]
        # Older releases went by this.
        folders += [Path(state, ".copilot")] if state and not chosen else []
        return [folder / name for folder in folders for name in ("session-state", "history-session-state")]

    def holds_sources(self, path: Path) -> bool:
        """Before 0.0.342, a session was one document."""
        return path.name.endswith(".json") and _SAVED_SESSION.fullmatch(path.name) is not None

    def sources(self, path: Path) -> Iterable[ItemSource]:
        from jcr_ledger.clients.copilot_cli.saved import saved_session

        return saved_session(path)

    def git_facts(self, first: dict[str, Any], with_folder: dict[str, Any]) -> GitFacts:
        from jcr_ledger.clients.records import obj, string

        data = obj(with_folder.get("data"))
        context = obj(data.get("context")) or data
        host, repository = string(context.get("repositoryHost")) or "github.com", string(context.get("repository"))
        return GitFacts("gitRoot" in context, f"https://{host}/{repository}" if repository else None)

    def placed(self, identity: Identity, path: Path) -> Identity:
        """A file that has lost its first line still lies in a folder that is named for its session."""
        is_named = identity.guessed and re.fullmatch(_SESSION_ID, path.parent.name)
        return identity._replace(session=path.parent.name, guessed=False) if is_named else identity


CLIENT = CopilotCli()
