"""JEP-style archives and declared events. Their calls may be any client's."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from jcr_ledger.clients.contract import Client, Format, Role
from jcr_ledger.clients.registry import all_clients

if TYPE_CHECKING:
    from jcr_ledger.clients.actions import Tool


class Jep(Client):
    name = "jep"
    title = "JEP"
    formats = (
        Format("jep-archive", 2, f"{__package__}.archive_reader:ArchiveReader", Role.EVIDENCE),
        Format("jep-session", 1, f"{__package__}.archive_reader:SessionFileReader", Role.EVIDENCE),
        Format("jep-original", 1, f"{__package__}.archive_reader:OriginalReader", Role.EVIDENCE),
        Format("jep-runtime", 1, f"{__package__}.declared_reader:RuntimeReader", Role.EVIDENCE),
        Format("declared", 1, f"{__package__}.declared_reader:DeclaredReader", Role.EVIDENCE),
    )
    pairing_name = f"{__package__}.pairing:ArchivePairing"

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """Where two clients have a tool of one name, the earlier in the registry has it."""
        others = [client for client in all_clients() if client is not self]
        return {name: tool for client in reversed(others) for name, tool in client.tools.items()}


CLIENT = Jep()
