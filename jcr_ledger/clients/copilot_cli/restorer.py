"""Where Copilot CLI looks for a session to resume: `session-state/<id>/`."""

from collections.abc import Iterator
from pathlib import Path

from jcr_ledger.clients.copilot_cli.client import CLIENT
from jcr_ledger.clients.records import Json, as_json, objects, parse_line
from jcr_ledger.clients.restoring import KeptSession, Placement, Restorer, with_media_as_text

_MEDIA_LISTS = ("attachments", "binaryResultsForLlm", "contents")


class CopilotRestorer(Restorer):
    def home(self) -> Path:
        return CLIENT.roots()[0]

    def placements(self, session: KeptSession) -> Iterator[Placement]:
        """A document from before 0.0.342 is kept without the messages that the client would resume from."""
        main = next((each for each in session.files if each.format == "copilot-cli"), None)
        if main is None:
            return
        folder = self.home() / session.id
        yield Placement(folder / "events.jsonl", main)
        # The client lists its sessions by this file. A JSON string is also one in YAML.
        fields = {"id": session.id, "cwd": session.folder, "created_at": session.started_at}
        listing = "".join(f"{name}: {as_json(value)}\n" for name, value in fields.items() if value)
        if not (folder / "workspace.yaml").exists():
            yield Placement(folder / "workspace.yaml", None, listing.encode())

    def existing(self, session: KeptSession) -> Iterator[Path]:
        places = (
            root / name for root in CLIENT.roots() for name in (f"{session.id}.jsonl", f"{session.id}/events.jsonl")
        )
        return filter(Path.is_file, places)

    def without_media(self, line: bytes) -> bytes:
        """Newer releases save an image once, in an event of its own, and do without one that they cannot find."""
        if any(record.get("type") == "session.binary_asset" for record in parse_line(line).records):
            return b""

        def without(holder: Json) -> Json | None:
            lists = {name: objects(holder[name]) for name in _MEDIA_LISTS if name in holder}
            return (
                holder | {name: [each for each in held if "data" not in each] for name, held in lists.items()}
                if lists
                else None
            )

        return with_media_as_text(line, without)

    def resume_command(self, session: KeptSession) -> list[str]:
        return ["copilot", f"--resume={session.id}"]
