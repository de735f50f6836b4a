"""The files that Claude Code keeps in a session's folder, beside its subagents' transcripts."""

import msgspec

from jcr_ledger.clients.reader import ParsedStep, Reader
from jcr_ledger.clients.records import Json, Parsed, identifier, string


class NoState(msgspec.Struct):
    pass


class SideFileReader(Reader[NoState]):
    """Large tool outputs, workflow journals and the like: kept, but not read."""

    format = "side-file"
    client = "claude-code"
    state_type = NoState

    @classmethod
    def parse(cls, line: bytes) -> Parsed:
        return Parsed([])

    @classmethod
    def is_unfinished(cls, last_line: bytes) -> bool:
        return False


class AgentMetaReader(Reader[NoState]):
    """`agent-<id>.meta.json`, which says what a subagent is for and which call started it."""

    format = "agent-meta"
    client = "claude-code"
    state_type = NoState

    def read(self, record: Json) -> tuple[str, bool]:
        label = ": ".join(filter(None, (string(record.get("agentType")), string(record.get("description")))))
        agent, call_id = self.identity.agent, identifier(record.get("toolUseId"))
        self.sink.emit(
            ParsedStep("agent_start", "client", label, f"meta {self.source_id}", agent=agent, call_id=call_id)
        )
        return "agent-meta", True
