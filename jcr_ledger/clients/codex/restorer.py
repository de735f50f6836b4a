"""Where Codex looks for a thread to resume: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`."""

import re
from collections.abc import Iterator
from pathlib import Path

from jcr_ledger.clients.codex.client import CLIENT
from jcr_ledger.clients.codex.hook_settings import codex_home
from jcr_ledger.clients.records import Json
from jcr_ledger.clients.restoring import NO_MEDIA, KeptFile, KeptSession, Placement, Restorer, with_media_as_text

_NAME = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-[\w-]+\.jsonl")


class CodexRestorer(Restorer):
    def home(self) -> Path:
        return codex_home() / "sessions"

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        rollouts = [each for each in session.files if each.format == "codex"]
        if any(not each.agent for each in rollouts):
            for file in rollouts:
                name = _name(session, file)
                yield Placement(self.home().joinpath(*name.removeprefix("rollout-")[:10].split("-"), name), file)

    def existing(self, session: KeptSession) -> Iterator[Path]:
        """It may have been archived or compressed."""
        return (path for root in CLIENT.roots() for path in root.rglob(f"rollout-*-{session.id}.jsonl*"))

    def without_media(self, line: bytes) -> bytes:
        def as_text(block: Json) -> Json | None:
            return {"type": "input_text", "text": NO_MEDIA} if block.get("type") == "input_image" else None

        return with_media_as_text(line, as_text)

    def resume_command(self, session: KeptSession) -> list[str]:
        return ["codex", "resume", session.id]


def _name(session: KeptSession, file: KeptFile) -> str:
    thread = file.agent or session.id
    if (name := _NAME.match(file.path.name)) and thread in name[0]:
        return name[0]
    started = (session.started_at or "1970-01-01T00:00:00")[:19].replace(":", "-")
    return f"rollout-{started}-{thread}.jsonl"
