"""opencode: where it keeps its sessions."""

from collections.abc import Iterable
from pathlib import Path

from jcr_ledger.clients.contract import Client, Format, ItemSource, OwnPaths, Role
from jcr_ledger.clients.opencode.places import FORMAT, STORAGE, chosen_database, data_folder, is_storage

_FOLDER = r"(?:/\.local/share/opencode|\$xdg_data_home\}?/opencode)"
_SETTINGS = r"/(?:\.opencode|\.config/opencode)"


class Opencode(Client):
    name = "opencode"
    title = "opencode"
    formats = (Format(FORMAT, 1, f"{__package__}.reader:OpencodeReader", Role.TRANSCRIPT, is_first_hand=True),)
    tool_table = f"{__package__}.tools:TOOLS"
    pairing_name = f"{__package__}.pairing:OpencodePairing"
    contents_name = f"{__package__}.contents:OpencodeContents"
    own_paths = OwnPaths(
        hints=("opencode",),
        folder=_FOLDER,
        transcripts=rf"{_FOLDER}/(?:opencode[^/]*\.db|(?:storage|snapshot|project|tool-output)(?:/|\Z))|\$opencode_db\b",
        settings=rf"/opencode\.jsonc?\Z|{_SETTINGS}/(?:config\.json\Z|(?:plugin|agent|tool)s?/)",
        credentials=("auth.json", "mcp-auth.json"),
    )
    variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    unchecked_commands = ("opencode --auto|--dangerously-skip-permissions|--yolo",)
    settings_commands = ("opencode mcp add", "opencode agent create")
    # Its two built-in agents, of which the second may not edit.
    modes = ("build", "plan")

    def roots(self) -> list[Path]:
        """Not the data folder itself, which also holds credentials, logs and whole checkouts."""
        folder = data_folder()
        older = filter(is_storage, (folder / STORAGE, *sorted(folder.glob(f"project/*/{STORAGE}"))))
        if chosen := chosen_database():
            return [*older] if chosen.name == ":memory:" else [chosen, *older]
        return [folder / "opencode.db", *sorted(folder.glob("opencode-*.db")), *older]

    def holds_sources(self, path: Path) -> bool:
        name = path.name
        if name == STORAGE:
            return is_storage(path)
        if name.startswith("opencode") and name.endswith(".db"):
            return True
        return (chosen := chosen_database()) is not None and chosen.resolve() == path

    def sources(self, path: Path) -> Iterable[ItemSource]:
        from jcr_ledger.clients.opencode import database, json_files

        return json_files.sources(path) if path.is_dir() else database.sources(path)

    def readings_of(self, tool: str) -> list[tuple[str, str]]:
        words = [] if tool in self.tools else tool.split("_")
        return [("_".join(words[:at]), "_".join(words[at:])) for at in range(1, len(words))]


CLIENT = Opencode()
