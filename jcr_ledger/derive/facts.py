"""What holds of a session as a whole, and bears on how each of its steps is taken."""

import msgspec

from jcr_ledger.clients.hook_payloads import FROM_HOOK
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.vocabulary import OWN_READING

_STEPS_AT_ONCE = 1024


def is_from_hook(step: StoredEvent) -> bool:
    return step.basis is not None and step.basis.startswith(FROM_HOOK)


class Facts(msgspec.Struct, omit_defaults=True):
    """Each step can only add to these, so new steps are taken in without a look at the old ones."""

    reading: int = OWN_READING
    last_seq: int = 0
    clients: set[str] = set()
    ended: str = ""
    is_fork: bool = False
    is_first_hand: bool = False
    has_agents: bool = False
    has_main_thread: bool = False
    has_removals: bool = False
    # Whether each source that is an archive has any text.
    archives: dict[str, bool] = {}
    has_transcript: bool = False
    # The transcript is there of a client whose stream has ids of its own.
    replaces_stream: bool = False
    # Calls under the keys that hooks use, and calls of an archive or a stream, which has others.
    has_pairable_calls: bool = False
    has_unpairable_calls: bool = False
    records_inner_calls: bool = False
    hooks_saw_inner_calls: bool = False

    @property
    def rank(self) -> tuple[bool, bool, bool, str]:
        """Who owns shared history: not a session of subagents alone, nor a fork, and else the one that ended first."""
        return not self.has_main_thread, self.is_fork, not self.is_first_hand, self.ended or "~"

    @property
    def shows_hook_only_calls(self) -> bool:
        return self.has_pairable_calls or not self.has_unpairable_calls

    def switches(self) -> str:
        """When this changes, any of the session's rows may."""
        archives = self.has_transcript if self.archives else None, sorted(self.archives.items())
        inner_calls = self.records_inner_calls, self.hooks_saw_inner_calls
        return repr((self.reading, archives, self.replaces_stream, self.shows_hook_only_calls, inner_calls))

    def is_superseded(self, step: StoredEvent) -> bool:
        """Whether the step is second-hand, cannot be paired with the transcript's, and gives way to it."""
        if self.hooks_saw_inner_calls and client_named(step.client).pairing.is_read_from_script(step.call_id):
            return True
        is_of_stream = self.replaces_stream and bool(step.relayed)
        return is_of_stream or (self.has_transcript and step.source_id in self.archives)

    def _add(self, step: StoredEvent, is_archive: bool) -> None:
        self.last_seq = step.seq
        self.clients.add(step.client or "")
        if step.timestamp and step.timestamp > self.ended:
            self.ended = step.timestamp
        self.is_fork |= step.intent == "fork"
        self.is_first_hand |= not step.relayed
        self.has_agents |= step.agent_id is not None
        self.has_main_thread |= step.agent_id is None
        self.has_removals |= step.intent == "removal"
        if is_archive and step.source_id:
            self.archives[step.source_id] = self.archives.get(step.source_id) or step.size is not None
        if is_from_hook(step):
            # An archive that has hooks' steps has its calls under the same keys.
            self.has_pairable_calls |= is_archive
            self.hooks_saw_inner_calls |= client_named(step.client).is_scripted(step.call_id)
            return
        pairing = client_named(step.client).pairing
        self.has_transcript |= not is_archive and step.intent != "folder"
        self.replaces_stream |= pairing.stream_has_own_ids and not step.relayed and step.agent_id is None
        if step.intent == "tool_call":
            is_unpairable = is_archive or (pairing.stream_has_own_ids and bool(step.relayed))
            self.has_unpairable_calls |= is_unpairable
            self.has_pairable_calls |= not is_unpairable
            is_recorded = not step.relayed and not pairing.is_read_from_script(step.call_id)
            self.records_inner_calls |= is_recorded and client_named(step.client).is_scripted(step.call_id)


def caught_up(record: Record, session_id: str, facts: Facts, after: int) -> Facts:
    """The facts with the session's steps from beyond `after` taken in, which the caller has written or verified."""
    after, db = max(after, facts.last_seq), record.db
    (newest,) = db.execute("SELECT max(reading) FROM events WHERE session_id = ?", (session_id,)).fetchone()
    if (newest or OWN_READING) > facts.reading:
        facts = Facts(newest)
    is_archive: dict[str | None, bool] = {}
    for steps in record.runs_of_steps(session_id, facts.reading, after, _STEPS_AT_ONCE):
        for step in steps:
            if step.source_id not in is_archive:
                # An archive's steps name the client that they first came from.
                source = db.execute("SELECT client FROM snapshots WHERE source_id = ?", (step.source_id,)).fetchone()
                is_archive[step.source_id] = source is not None and client_named(source[0]).pairing.is_archive
            facts._add(step, is_archive[step.source_id])
    return facts
