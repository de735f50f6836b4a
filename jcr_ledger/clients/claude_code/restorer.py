"""Where Claude Code looks for a session to resume: `projects/<its folder, with dashes>/<id>.jsonl`."""

import re
from collections.abc import Iterator
from pathlib import Path

from jcr_ledger.clients.claude_code.client import CLIENT, SET_ASIDE
from jcr_ledger.clients.records import Json
from jcr_ledger.clients.restoring import NO_MEDIA, KeptFile, KeptSession, Placement, Restorer, with_media_as_text

_LONGEST_NAME = 200


class ClaudeRestorer(Restorer):
    def home(self) -> Path:
        return CLIENT.roots()[0]

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        transcripts = [each for each in session.files if each.format == "claude-code" and not each.agent]
        if not transcripts:
            return
        main = min(transcripts, key=lambda each: re.fullmatch(SET_ASIDE, each.path.name) is not None)
        project = self.home() / _project_name(session, main)
        yield Placement(project / f"{session.id}.jsonl", main)
        for file in session.files:
            if folder := CLIENT.session_folder(Path(file.path)):
                yield Placement(project / session.id / Path(file.path).relative_to(folder), file)
            elif file.format == "claude-code" and file.agent:
                yield Placement(project / session.id / "subagents" / f"agent-{file.agent}.jsonl", file)

    def existing(self, session: KeptSession) -> Iterator[Path]:
        return (path for root in CLIENT.roots() for path in root.glob(f"*/{session.id}.jsonl"))

    def without_media(self, line: bytes) -> bytes:
        def as_text(block: Json) -> Json | None:
            return (
                {"type": "text", "text": NO_MEDIA}
                if block.get("type") in ("image", "document") and "source" in block
                else None
            )

        return with_media_as_text(line, as_text)

    def resume_command(self, session: KeptSession) -> list[str]:
        return ["claude", "--resume", session.id]


def _project_name(session: KeptSession, main: KeptFile) -> str:
    """The name that it had, if it lay in this client's folder: the session may have moved, or the name be shortened."""
    name = re.sub(r"[^A-Za-z0-9]", "-", session.folder or "")
    lay_here = any(Path(main.path).parent.parent == root for root in CLIENT.roots())
    return main.path.parent.name if lay_here or not 0 < len(name) <= _LONGEST_NAME else name
