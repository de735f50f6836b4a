"""Claude Code: where it keeps its sessions, and in which formats."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jcr_ledger.clients.claude_code.cowork import cowork_roots
from jcr_ledger.clients.claude_code.hook_settings import HOOKS
from jcr_ledger.clients.contract import Client, Companion, Format, GitFacts, OwnPaths, Role, SideFile, UncheckedMode

if TYPE_CHECKING:
    from datetime import timedelta

# The name of a transcript that was moved out of the way of another: the session, and what was added.
SET_ASIDE = r"(.+?)(?:\.jsonl)?\.((?:superseded|orphaned)-.*)"

_SIDE_FOLDERS = frozenset({"session-memory", "subagents", "tool-results", "workflows"})
_SESSION_ID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FOLDER = r"(?:/\.claude|/\.config/claude|\$claude_config_dir)"


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    formats = (
        Format(HOOKS.format, 2, f"{__package__}.hook_reader:ClaudeHooksReader", Role.CAPTURE),
        Format("claude-stream", 2, f"{__package__}.variants:StreamReader"),
        Format("claude-code", 2, f"{__package__}.reader:ClaudeReader", is_first_hand=True),
        Format("messages", 2, f"{__package__}.variants:MessagesReader", Role.BARE),
        Format("side-file", 1, f"{__package__}.side_files:SideFileReader", Role.PLACED, is_side_file=True),
        Format("agent-meta", 1, f"{__package__}.side_files:AgentMetaReader", Role.PLACED, is_side_file=True),
    )
    tool_table = f"{__package__}.tools:TOOLS"
    pairing_name = f"{__package__}.pairing:ClaudePairing"
    contents_name = f"{__package__}.contents:ClaudeContents"
    restorer_name = f"{__package__}.restorer:ClaudeRestorer"
    own_paths = OwnPaths(
        hints=("claude", ".mcp", "managed-settings"),
        folder=_FOLDER,
        # The agent's notes and workflow scripts lie among the transcripts, and it is expected to write them.
        transcripts=rf"{_FOLDER}/(?:projects(?:/(?![^/]+/(?:memory|[^/]+/workflows/scripts)\b)|\Z)|history\.jsonl)",
        settings=rf"{_FOLDER}/(?:settings(?:\.local)?\.json\Z|hooks/)|/(?:\.claude|\.mcp|managed-settings)\.json\Z",
    )
    unchecked_commands = ("claude|claude-code --dangerously-skip-permissions|--permission-mode=bypass*",)
    settings_commands = ("claude mcp add|add-json", "claude config set|add")
    hooks = HOOKS
    variables = ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME")
    modes = ("default", "plan", "acceptEdits", "auto", "dontAsk", "bypassPermissions")
    unchecked_mode = UncheckedMode("bypassPermissions", "bypassPermissions")

    def roots(self) -> list[Path]:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        chosen = os.environ.get("CLAUDE_CONFIG_DIR")
        folders = [Path(chosen).expanduser()] if chosen else [Path.home() / ".claude", config / "claude"]
        return [*(folder / "projects" for folder in folders), *cowork_roots(config)]

    def is_set_aside(self, name: str) -> bool:
        return ".jsonl." in name and re.fullmatch(SET_ASIDE, name) is not None

    def retention(self, transcript: Path) -> "timedelta | None":
        """It clears out only its own `projects` folder, by a setting in the folder above."""
        import json
        from datetime import timedelta

        if (projects := next((each for each in transcript.parents if each.name == "projects"), None)) is None:
            return None
        try:
            days = json.loads((projects.parent / "settings.json").read_bytes())["cleanupPeriodDays"]
            # People write a huge number for "never".
            return timedelta(days=min(days, 100_000))
        except (OSError, ValueError, LookupError, TypeError):
            return timedelta(days=30)

    def companions(self, transcript: Path) -> Iterator[Companion]:
        if transcript.suffix == ".jsonl" and not transcript.name.startswith("agent-"):
            yield from (Companion(transcript.with_suffix("") / side) for side in sorted(_SIDE_FOLDERS))
            named_alike = (path for path in transcript.parent.iterdir() if path.name.startswith(f"{transcript.stem}."))
            yield from (Companion(path) for path in sorted(named_alike) if re.fullmatch(SET_ASIDE, path.name))
            # In the old layout, the subagents of all of a project's sessions lie beside them.
            yield from (Companion(path, is_certain=False) for path in sorted(transcript.parent.glob("agent-*.jsonl")))

    def session_folder(self, path: Path) -> Path | None:
        parts = path.parts
        for depth in range(1, len(parts) - 1):
            if parts[depth] in _SIDE_FOLDERS:
                folder = Path(*parts[:depth])
                if re.fullmatch(_SESSION_ID, folder.name) or Path(f"{folder}.jsonl").is_file():
                    return folder
        return None

    def side_file(self, inside: Path) -> SideFile:
        if meta := re.fullmatch(r"agent-(.{1,128})\.meta\.json", inside.name):
            return SideFile("agent-meta", agent=meta[1], is_document=True)
        if inside.suffix == ".jsonl" and inside.name != "journal.jsonl" and "subagents" in inside.parts:
            return SideFile(None) if inside.name.startswith("agent-") else SideFile("side-file", may_be_transcript=True)
        return SideFile("side-file")

    def git_facts(self, first: dict[str, Any], with_folder: dict[str, Any]) -> GitFacts:
        # It writes `HEAD` outside a repository too.
        return GitFacts(in_git=with_folder.get("gitBranch") not in (None, "", "HEAD"))

    def spilled_to(self, output: str) -> str | None:
        note = re.match(r"<persisted-output>[^\n]*\n?[^\n]*tool-results[\\/]([\w.-]+)", output)
        return note[1] if note else None


CLIENT = ClaudeCode()
