"""Gemini CLI: where it keeps its sessions, and in which formats."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from jcr_ledger.clients.contract import Client, Companion, Format, ItemSource, OwnPaths, Role, SideFile

if TYPE_CHECKING:
    from jcr_ledger.clients.reader import Identity

_FOLDER = r"/(?:\.cache/)?\.gemini"
_SESSION_ID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
# A main session's file ends with the start of its id.
SESSION_FILE = re.compile(r"session-\d{4}-\d\d-\d\dT[\d-]+-([\w-]{1,8})\.jsonl?")
_OUTPUTS = "tool-outputs"


class GeminiCli(Client):
    name = "gemini-cli"
    title = "Gemini CLI"
    formats = (
        Format("gemini-cli", 1, f"{__package__}.reader:GeminiReader", is_first_hand=True),
        Format("gemini-output", 1, f"{__package__}.reader:OutputReader", Role.PLACED, is_side_file=True),
    )
    tool_table = f"{__package__}.tools:TOOLS"
    shares_tool_names = True
    pairing_name = f"{__package__}.pairing:GeminiPairing"
    contents_name = f"{__package__}.contents:GeminiContents"
    restorer_name = f"{__package__}.restorer:GeminiRestorer"
    variables = ("GEMINI_CLI_HOME",)
    unchecked_commands = ("gemini|gemini-cli -y|--yolo|--approval-mode=yolo",)
    settings_commands = ("gemini mcp add", "gemini extensions install|link")
    own_paths = OwnPaths(
        hints=("gemini",),
        folder=_FOLDER,
        # The rest of a project's folder there is the agent's scratch space.
        transcripts=rf"{_FOLDER}/tmp(?:/[^/]+(?:/(?:chats|{_OUTPUTS}|logs\.json)\b|/\*\Z|\Z)|\Z)",
        settings=rf"{_FOLDER}/(?:(?:settings|trustedfolders|trusted_hooks)\.json\Z|(?:policies|hooks|extensions)/)"
        r"|/gemini-?cli/(?:settings\.json\Z|policies/)",
        credentials=("oauth_creds.json", "mcp-oauth-tokens.json", "gemini-credentials.json"),
    )

    def roots(self) -> list[Path]:
        home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).expanduser()
        # The second is where it may write from inside the macOS sandbox.
        return [home / ".gemini" / "tmp", home / ".cache" / ".gemini" / "tmp"]

    def retention(self, transcript: Path) -> timedelta | None:
        from jcr_ledger.clients.gemini_cli.folders import retention_of

        return retention_of(transcript)

    def holds_sources(self, path: Path) -> bool:
        """Before 0.39, a session was one document, and so was each of its subagents."""
        if not path.name.endswith(".json"):
            return False
        return bool(SESSION_FILE.fullmatch(path.name)) or path.match("tmp/*/chats/*/*")

    def sources(self, path: Path) -> Iterable[ItemSource]:
        from jcr_ledger.clients.gemini_cli.sessions import saved_session

        return [each._replace(identity=self.placed(each.identity, path)) for each in saved_session(path)]

    def placed(self, identity: Identity, path: Path) -> Identity:
        """Only its folder says whose subagent a file is."""
        is_subagent = identity.agent and path.parent.parent.name == "chats"
        return identity._replace(session=path.parent.name) if is_subagent else identity

    def project_of(self, transcript: Path) -> str | None:
        from jcr_ledger.clients.gemini_cli.folders import project_of

        return project_of(transcript)

    def companions(self, transcript: Path) -> Iterator[Companion]:
        if named := SESSION_FILE.fullmatch(transcript.name):
            chats = transcript.parent
            for folder in (*chats.glob(f"{named[1]}*/"), *chats.parent.glob(f"{_OUTPUTS}/session-{named[1]}*/")):
                yield Companion(folder)

    def session_folder(self, path: Path) -> Path | None:
        if _OUTPUTS not in path.parts:
            return None
        is_one = (
            each.parent.name == _OUTPUTS and re.fullmatch(f"session-{_SESSION_ID}", each.name) for each in path.parents
        )
        return next((each for each, fits in zip(path.parents, is_one, strict=True) if fits), None)

    def side_file(self, inside: Path) -> SideFile:
        return SideFile("gemini-output")

    def spilled_to(self, output: str) -> str | None:
        note = re.match(rf"Output too large\. [^\n]*{_OUTPUTS}[\\/][^\n]*[\\/]([\w.-]+)", output)
        return note[1] if note else None


CLIENT = GeminiCli()
