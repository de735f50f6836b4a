"""The files that Claude Code keeps in a session's folder, beside its subagents' transcripts."""

from jcr_ledger.clients.reader import NoState, ParsedStep, Reader, UnreadReader
from jcr_ledger.clients.records import Json, identifier, string


class SideFileReader(UnreadReader):
    """Large tool outputs, workflow journals and the like: kept, but not read."""

    format = "side-file"
    client = "claude-code"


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
