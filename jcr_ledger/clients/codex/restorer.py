"""Where Codex looks for a thread to resume: `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jcr_ledger.clients.codex.client import CLIENT
from jcr_ledger.clients.codex.hook_settings import codex_home
from jcr_ledger.clients.records import Json, identifier, integer, obj, parse_line, string
from jcr_ledger.clients.restoring import NO_MEDIA, KeptFile, KeptSession, Placement, Restorer, with_media_as_text

_NAME = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-[\w-]+\.jsonl")
_OFFSET = re.compile(rb'(?<="end_byte_offset":) ?\d+')


class CodexRestorer(Restorer):
    def home(self) -> Path:
        return codex_home() / "sessions"

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        rollouts = [each for each in session.files if each.format == "codex"]
        if any(not each.agent for each in rollouts):
            for file in rollouts:
                name = _name(session, file)
                path = self.home().joinpath(*name.removeprefix("rollout-")[:10].split("-"), name)
                yield Placement(path, file._replace(lines=partial(_lines, session, file, ())))

    def needs(self, session: KeptSession) -> Iterator[str]:
        """A fork holds no copy of its history, and names the rollout that has it."""
        for meta in (_meta(next(file.lines(), b"")) for file in session.files if file.format == "codex"):
            if "history_base" in meta and (origin := identifier(meta.get("forked_from_id"))):
                yield origin

    def existing(self, session: KeptSession) -> Iterator[Path]:
        """It may have been archived or compressed."""
        return (path for root in CLIENT.roots() for path in root.rglob(f"rollout-*-{session.id}.jsonl*"))

    def without_media(self, line: bytes) -> bytes:
        def as_text(block: Json) -> Json | None:
            return {"type": "input_text", "text": NO_MEDIA} if block.get("type") == "input_image" else None

        return with_media_as_text(line, as_text)

    def resume_command(self, session: KeptSession) -> list[str]:
        return ["codex", "resume", session.id]


def _record(line: bytes) -> Json:
    return next(iter(parse_line(line).records), {})


def _meta(first_line: bytes) -> Json:
    return obj(_record(first_line).get("payload"))


def _lines(session: KeptSession, file: KeptFile, heirs: tuple[KeptFile, ...]) -> Iterator[bytes]:
    """A forked or rewound rollout goes on from a byte offset in an earlier one, and redaction has moved that."""
    lines = file.lines()
    first = next(lines, b"")
    if (base := obj(_meta(first).get("history_base"))) and file not in heirs:
        end, offset = integer(base.get("end_ordinal_exclusive")) or 0, 0
        for line in _base_lines(session, string(base.get("thread_id")), (*heirs, file)):
            offset += len(line)
            if _record(line).get("ordinal") == end - 1:
                first = _OFFSET.sub(b"%d" % offset, first, count=1)
                break
    yield first
    yield from lines


def _base_lines(session: KeptSession, rollout_id: str, heirs: tuple[KeptFile, ...]) -> Iterator[bytes]:
    """As they are on disk, or else as they are about to be. A rollout's id ends its name."""
    if not re.fullmatch(r"[\w-]{1,100}", rollout_id):
        return
    for path in (path for root in CLIENT.roots() for path in root.rglob(f"rollout-*{rollout_id}.jsonl")):
        with path.open("rb") as on_disk:
            yield from on_disk
        return
    for file in session.files:
        if file.format == "codex" and _name(session, file).endswith(f"{rollout_id}.jsonl"):
            yield from _lines(session, file, heirs)


def _name(session: KeptSession, file: KeptFile) -> str:
    thread = file.agent or session.id
    if (name := _NAME.match(file.path.name)) and thread in name[0]:
        return name[0]
    started = (session.started_at or "1970-01-01T00:00:00")[:19].replace(":", "-")
    return f"rollout-{started}-{thread}.jsonl"
