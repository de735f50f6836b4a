"""Where Gemini CLI looks for a session to resume: `tmp/<its project's short name>/chats/session-*.jsonl`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from jcr_ledger.clients.gemini_cli.client import CLIENT, SESSION_FILE
from jcr_ledger.clients.gemini_cli.folders import MARKER, listed_projects, marked_project
from jcr_ledger.clients.records import Json, as_json
from jcr_ledger.clients.restoring import NO_MEDIA, KeptFile, KeptSession, Placement, Restorer, with_media_as_text
from jcr_ledger.record.event import utc_text


class GeminiRestorer(Restorer):
    def home(self) -> Path:
        return CLIENT.roots()[0]

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        transcripts = [each for each in session.files if each.format == "gemini-cli" and not each.agent]
        # A resume can leave a second file with no reply in it. The client deletes that along with the side files.
        transcripts = [each for each in transcripts if any(b'"gemini"' in line for line in each.lines())] or transcripts
        if not transcripts:
            return
        project = self._project(session, transcripts[0])
        # A document that was resumed went on in a file of lines with the same name, which has all of it.
        by_name = {_name(session, each): each for each in sorted(transcripts, key=lambda each: each.path.suffix)}
        for name, file in by_name.items():
            yield Placement(project / "chats" / name, _as_source(file), _as_recent(file))
        for file in session.files:
            if folder := CLIENT.session_folder(Path(file.path)):
                yield Placement(project / folder.parent.name / Path(file.path).relative_to(folder.parent), file)
            elif file.agent and not file.path.name.startswith("session-"):
                parent = file.path.parent.name if file.path.parent.parent.name == "chats" else session.id
                yield Placement(project / "chats" / parent / f"{file.agent}.jsonl", _as_source(file), _lines(file))
        # By this the client knows the folder for its project's, even if it has not listed it.
        if session.folder and not (project / MARKER).exists():
            yield Placement(project / MARKER, None, session.folder.encode())

    def existing(self, session: KeptSession) -> Iterator[Path]:
        files = (path for root in CLIENT.roots() for path in root.glob(f"*/chats/session-*-{session.id[:8]}.json*"))
        return (path for path in files if SESSION_FILE.fullmatch(path.name))

    def without_media(self, line: bytes) -> bytes:
        def as_text(part: Json) -> Json | None:
            # The parts of a tool's response can only be media.
            if "response" in part and "parts" in part:
                return {name: value for name, value in part.items() if name != "parts"}
            return {"text": NO_MEDIA} if "inlineData" in part else None

        return with_media_as_text(line, as_text)

    def resume_command(self, session: KeptSession) -> list[str]:
        return ["gemini", "--resume", session.id]

    def _project(self, session: KeptSession, main: KeptFile) -> Path:
        """The folder that the client has for this project, or else the one that it would make."""
        home = self.home()
        if not session.folder:
            return home / (main.path.parent.parent.name or "project")
        listed = listed_projects(home)
        own = [home / listed[session.folder]] if session.folder in listed else []
        if found := [each for each in own if marked_project(each) in (None, session.folder)]:
            return found[0]
        if found := [each for each in sorted(home.glob("*/")) if marked_project(each) == session.folder]:
            return found[0]
        name = re.split(r"[\\/]", session.folder.rstrip("\\/"))[-1]
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "project"
        names = (f"{slug}-{number}" if number else slug for number in count())
        return next(home / each for each in names if each not in listed.values() and not marked_project(home / each))


def _name(session: KeptSession, file: KeptFile) -> str:
    if SESSION_FILE.fullmatch(file.path.name):
        return f"{file.path.stem}.jsonl"
    return f"session-{(session.started_at or '1970-01-01T00:00')[:16].replace(':', '-')}-{session.id[:8]}.jsonl"


def _as_source(file: KeptFile) -> KeptFile | None:
    """A document is kept, and so put back, as lines. The next import takes those for a second file of the session."""
    return None if file.path.suffix == ".json" else file


def _lines(file: KeptFile) -> bytes:
    return b"".join(file.lines())


def _as_recent(file: KeptFile) -> bytes:
    """The client's cleanup goes by the time in the file, not by the file's own."""
    lines = _lines(file).removesuffix(b"\n")
    return lines + f"\n{as_json({'$set': {'lastUpdated': utc_text(datetime.now(UTC))}})}\n".encode()
