"""What holds of a session as a whole, and bears on how each of its steps is taken."""

from itertools import filterfalse, groupby
from operator import attrgetter

import msgspec

from jcr_ledger.clients.contract import Client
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

    @property
    def may_supersede(self) -> bool:
        """False if `is_superseded` holds for no step that is first-hand."""
        return self.hooks_saw_inner_calls or bool(self.archives)

    def is_superseded(self, step: StoredEvent) -> bool:
        """Whether the step is second-hand, cannot be paired with the transcript's, and gives way to it."""
        if self.hooks_saw_inner_calls and client_named(step.client).pairing.is_read_from_script(step.call_id):
            return True
        is_of_stream = self.replaces_stream and bool(step.relayed)
        return is_of_stream or (self.has_transcript and step.source_id in self.archives)

    def _add(self, steps: list[StoredEvent], is_archive: bool) -> None:
        """Take in a run of steps that have one source and one client."""
        client, source_id = client_named(steps[0].client), steps[0].source_id
        intents, agents = {step.intent for step in steps}, {step.agent_id for step in steps}
        self.last_seq = steps[-1].seq
        self.clients.add(steps[0].client or "")
        self.ended = max(self.ended, *[step.timestamp or "" for step in steps])
        self.is_fork |= "fork" in intents
        self.is_first_hand = self.is_first_hand or not all(step.relayed for step in steps)
        self.has_agents |= agents != {None}
        self.has_main_thread |= None in agents
        self.has_removals |= "removal" in intents
        if is_archive and source_id:
            self.archives[source_id] = self.archives.get(source_id) or any(step.size is not None for step in steps)
        if hooked := list(filter(is_from_hook, steps)):
            # An archive that has hooks' steps has its calls under the same keys.
            self.has_pairable_calls |= is_archive
            self.hooks_saw_inner_calls |= any(client.is_scripted(step.call_id) for step in hooked)
            steps = list(filterfalse(is_from_hook, steps))
        self._add_transcribed(steps, client, is_archive)

    def _add_transcribed(self, steps: list[StoredEvent], client: Client, is_archive: bool) -> None:
        pairing, calls = client.pairing, [step for step in steps if step.intent == "tool_call"]
        self.has_transcript |= not is_archive and any(step.intent != "folder" for step in steps)
        if pairing.stream_has_own_ids:
            self.replaces_stream |= any(not step.relayed and step.agent_id is None for step in steps)
        for is_relayed in {bool(call.relayed) for call in calls}:
            is_unpairable = is_archive or (pairing.stream_has_own_ids and is_relayed)
            self.has_unpairable_calls |= is_unpairable
            self.has_pairable_calls |= not is_unpairable
        inner = filter(client.is_scripted, [call.call_id for call in calls if not call.relayed])
        self.records_inner_calls = self.records_inner_calls or not all(map(pairing.is_read_from_script, inner))


def caught_up(record: Record, session_id: str, facts: Facts, after: int) -> Facts:
    """The facts with the session's steps from beyond `after` taken in, which the caller has written or verified."""
    after, db = max(after, facts.last_seq), record.db
    (newest,) = db.execute("SELECT max(reading) FROM events WHERE session_id = ?", (session_id,)).fetchone()
    if (newest or OWN_READING) > facts.reading:
        facts = Facts(newest)
    is_archive: dict[str | None, bool] = {}
    for steps in record.runs_of_steps(session_id, facts.reading, after, _STEPS_AT_ONCE):
        for (source_id, _), run in groupby(steps, attrgetter("source_id", "client")):
            if source_id not in is_archive:
                # An archive's steps name the client that they first came from.
                source = db.execute("SELECT client FROM snapshots WHERE source_id = ?", (source_id,)).fetchone()
                is_archive[source_id] = source is not None and client_named(source[0]).pairing.is_archive
            facts._add(list(run), is_archive[source_id])
    return facts
