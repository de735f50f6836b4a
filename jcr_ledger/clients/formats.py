"""The formats that can be read. A new client is one more reader in this list."""

from collections.abc import Iterable, Sequence
from typing import Any

from jcr_ledger.clients.claude_code.reader import ClaudeReader
from jcr_ledger.clients.claude_code.variants import MessagesReader, StreamReader
from jcr_ledger.clients.codex.exec_json import CodexExecReader
from jcr_ledger.clients.codex.reader import CodexReader
from jcr_ledger.clients.hooks import ClaudeHooksReader, CodexHooksReader
from jcr_ledger.clients.jep.archive_reader import ArchiveReader, OriginalReader, SessionFileReader
from jcr_ledger.clients.jep.declared_reader import DeclaredReader, RuntimeReader
from jcr_ledger.clients.mcp.proxy_log import ProxyReader
from jcr_ledger.clients.mcp.reader import DesktopLogReader, McpReader
from jcr_ledger.clients.reader import Reader
from jcr_ledger.clients.side_files import AgentMetaReader, SideFileReader
from jcr_ledger.jep_format.lines import is_event

Format = type[Reader[Any]]

TRANSCRIPTS: tuple[Format, ...] = (
    # First, because the others would find a record inside its lines.
    DesktopLogReader,
    ClaudeHooksReader,
    CodexHooksReader,
    ProxyReader,
    StreamReader,
    ClaudeReader,
    CodexReader,
    CodexExecReader,
    McpReader,
    MessagesReader,
)
_SIDE_FILES: tuple[Format, ...] = (SideFileReader, AgentMetaReader)
_EVIDENCE: tuple[Format, ...] = (ArchiveReader, SessionFileReader, OriginalReader, RuntimeReader, DeclaredReader)
FORMATS = {reader.format: reader for reader in TRANSCRIPTS + _SIDE_FILES + _EVIDENCE}


def formats_named(name: str | None) -> Sequence[Format]:
    """A client's name stands for all of its formats."""
    return [reader for reader in TRANSCRIPTS if name in (None, reader.format, reader.client)]


def detect(lines: Iterable[bytes], among: Sequence[Format]) -> Format | None:
    """The format of the first record that one of the readers knows. Evidence has none: it must be verified."""
    for line in lines:
        records = Reader.parse(line).records
        if any(map(is_event, records)):
            return None
        for reader in among:
            if any(map(reader.recognises, reader.parse(line).records if reader is DesktopLogReader else records)):
                return reader
    return None
