"""Codex: where it keeps its sessions, and in which formats."""

from pathlib import Path
from typing import Any

from jcr_ledger.clients.codex.hook_settings import HOOKS, codex_home
from jcr_ledger.clients.contract import Client, Format, GitFacts, OwnPaths, Role, UncheckedMode

_FOLDER = r"(?:/\.codex|\$codex_home)"
# How the id starts that the reader gives a command which only its script's source shows.
FROM_SOURCE = "script-"


class Codex(Client):
    name = "codex"
    title = "Codex"
    formats = (
        Format(HOOKS.format, 2, f"{__package__}.hook_reader:CodexHooksReader", Role.CAPTURE),
        Format("codex", 2, f"{__package__}.reader:CodexReader", is_first_hand=True),
        Format("codex-exec", 2, f"{__package__}.exec_json:CodexExecReader"),
    )
    tool_table = f"{__package__}.tools:TOOLS"
    pairing_name = f"{__package__}.pairing:CodexPairing"
    contents_name = f"{__package__}.contents:CodexContents"
    restorer_name = f"{__package__}.restorer:CodexRestorer"
    own_paths = OwnPaths(
        hints=("codex",),
        folder=_FOLDER,
        transcripts=rf"{_FOLDER}/(?:(?:archived_)?sessions(?:/|\Z)|history\.jsonl)",
        settings=rf"{_FOLDER}/(?:config\.toml\Z|hooks\.json\Z|rules/)",
        credentials=("auth.json",),
    )
    unchecked_commands = (
        "codex --dangerously-bypass-approvals-and-sandbox|--yolo|-s=danger*|--sandbox=danger*",
        "codex ... sandbox_mode=*danger*",
    )
    settings_commands = ("codex mcp add",)
    hooks = HOOKS
    variables = ("CODEX_HOME",)
    # When to ask, and then how to confine.
    modes = (
        "untrusted", "on-failure", "on-request", "never", "granular",
        "read-only", "workspace-write", "danger-full-access", "external-sandbox",
    )  # fmt: skip
    unchecked_mode = UncheckedMode("never/danger-full-access", "danger-full-access")
    marks_each_response = False

    def roots(self) -> list[Path]:
        folder = codex_home()
        return [folder / "sessions", folder / "archived_sessions"]

    def git_facts(self, first: dict[str, Any], with_folder: dict[str, Any]) -> GitFacts:
        from jcr_ledger.clients.records import obj, string

        git = obj((obj(first.get("payload")) or first).get("git"))
        return GitFacts(bool(git), string(git.get("repository_url")))

    def server_of(self, tool: str, server: str | None) -> str | None:
        # The name of Codex's own web tool reads like that of a server's.
        return None if (tool, server) == ("web__run", "web") else server

    def is_scripted(self, call_id: str | None) -> bool:
        return (call_id or "").startswith(("exec-", FROM_SOURCE))


CLIENT = Codex()
