"""What the derivation must know of a client to put a call together from its steps. The defaults suit most."""

from typing import NamedTuple

from jcr_ledger.clients.deciders import CallFacts, Inference
from jcr_ledger.clients.records import Json
from jcr_ledger.record.event import StoredEvent


class Ending(NamedTuple):
    """How a call ended and who decided, and the steps that show each."""

    outcome: str
    decided_by: str
    result: StoredEvent | None
    basis: StoredEvent | None


class HookRecord(NamedTuple):
    """What hooks saw of one call."""

    call: StoredEvent | None
    # The call again, if it ran with another input than it was made with.
    changed: StoredEvent | None
    request: StoredEvent | None
    result: StoredEvent | None


class Script(NamedTuple):
    """A call that runs code which makes calls of its own, and the result with which it ended."""

    call: StoredEvent
    end: StoredEvent | None


class Pairing:
    # An archive gives way to the transcript that it was made from.
    is_archive = False
    # Whether the client's printed stream names steps differently from its transcript, so that none can be paired.
    stream_has_own_ids = False
    # Whether a hook is told a truer mode and MCP server than the transcript has.
    hooks_know_context = False
    # The tool whose approval can end a session and start a fresh one. See `handover.py`.
    handover_tool: str | None = None

    def was_handed_over(self, arguments: Json, refusal: str, task: str) -> bool:
        """Whether a fresh session's task shows that a call of that tool was approved, though it reads as refused."""
        return False

    def group_of(self, path: str) -> str | None:
        """The group of subagents that a transcript's path puts it in, where one call starts many and names none."""
        return None

    def group_started(self, result: Json) -> str | None:
        """The group that a call started, by the record of its result."""
        return None

    def long_cache_writes(self, response: Json) -> int | None:
        """By a response's record, how many cache writes are kept for an hour. See `derive/later_facts.py`."""
        return None

    def branch_of(self, call: Json) -> str | None:
        """The git branch that a call's record names. See `derive/later_facts.py`."""
        return None

    def task_of(self, arguments: Json) -> str | None:
        """The first message of the subagent that a call starts, for transcripts that link the two in no other way."""
        return None

    def after_request(self, ending: Ending, request: StoredEvent, mode: str | None, ran: bool) -> Ending:
        """The ending of a call for which a hook saw the client ask for approval."""
        if ending.decided_by == "unknown" and ending.outcome != "denied" and ran:
            return ending._replace(decided_by="human_or_hook", basis=request)
        return ending

    def infer_decider(self, call: CallFacts) -> Inference | None:
        """Who allowed or refused a call whose steps name nobody, or only infer it. None leaves it as they have it."""
        return None

    def loses_id_in_copies(self, step: StoredEvent) -> bool:
        """Whether a call or result with no id may be a copy of one that has an id. It is, if its prompt is a copy."""
        return False

    def is_read_from_script(self, call_id: str | None) -> bool:
        """Whether only a script's source shows the call. What hooks saw of the script's calls then takes its place."""
        return False

    def quotes(self, script: Json, call: Json) -> bool:
        """Whether a script's input spells out that of an inner call."""
        return False

    def unrecorded_ending(
        self, call: StoredEvent, hooks: HookRecord, script: Script, others_recorded: bool
    ) -> Ending | None:
        """How an inner call ended that only hooks saw, if its absence from the transcript shows that."""
        return None
