"""Where Copilot CLI looks for a session to resume: `session-state/<id>/`."""

from collections.abc import Iterator
from pathlib import Path

from jcr_ledger.clients.copilot_cli.client import CLIENT
from jcr_ledger.clients.records import as_json
from jcr_ledger.clients.restoring import KeptSession, Placement, Restorer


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

    def resume_command(self, session: KeptSession) -> list[str]:
        return ["copilot", f"--resume={session.id}"]
