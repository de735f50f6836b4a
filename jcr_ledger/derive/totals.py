"""A session's own rows, added up from the totals of its blocks so that a new step does not recount the old ones."""

from collections.abc import Collection, Iterable

import msgspec

from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.agents import Agents
from jcr_ledger.derive.copies import position
from jcr_ledger.derive.facts import Facts
from jcr_ledger.derive.record import Record
from jcr_ledger.derive.repositories import repository_rows
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.store.blocks import Rows

Position = tuple[bool, int, str, str, int]

# Where a session has no title, the first step of the first of these kinds stands for one.
_TITLE_INTENTS = ("prompt", "command", "agent_task", "message", "declaration")
_FIRSTS = frozenset({"folder", "fork", *_TITLE_INTENTS})
# No other session has the key of such a step, even if it comes from a copied record and has that record's time.
_SETTING = frozenset({"folder", "fork", "mode_change", "title", "agent_start"})
_TELLING_CALLS = 8


class Totals(msgspec.Struct, omit_defaults=True):
    steps: int = 0
    # Steps by intent and calls by outcome, without copies; and `removed`, `output_tokens` and what is priced.
    counts: dict[str, int] = {}
    started: str | None = None
    ended: str | None = None
    # The start of a session that has copied steps.
    started_anew: str | None = None
    has_copies: bool = False
    agents: set[str] = set()
    # Those of them with a step of their own, and not just a note that they were started.
    active_agents: set[str] = set()
    firsts: dict[str, Position] = {}
    title: Position | None = None
    # See `Scripts.depends_until`.
    scripts_until: str = ""
    # Calls whose output names their repository: the place of each, its input and its result.
    telling_calls: list[tuple[Position, int, int]] = []

    def count(self, name: str, number: int = 1) -> None:
        if number:
            self.counts[name] = self.counts.get(name, 0) + number

    def add_shown(self, steps: list[StoredEvent]) -> None:
        """Take in the steps that are shown, copies among them."""
        self.agents.update([step.agent_id for step in steps if step.agent_id])
        self.active_agents.update([step.agent_id for step in steps if step.agent_id and step.intent != "agent_start"])
        for step in steps:
            if step.intent in _FIRSTS:
                self.firsts[step.intent] = min(place := position(step), self.firsts.get(step.intent, place))
            elif step.intent == "title" and step.agent_id is None:
                self.title = max(place := position(step), self.title or place)

    def add_counted(self, steps: list[StoredEvent], costs: Collection[int]) -> None:
        """Take in the steps that are no copies, and the costs of the responses among them that have one."""
        intents = [step.intent for step in steps]
        for intent in ("prompt", "compaction", "tool_call"):
            self.count(intent, intents.count(intent))
        self.count("output_tokens", sum([step.output_tokens or 0 for step in steps if step.intent == "usage"]))
        self.count("priced", len(costs))
        self.count("unpriced", intents.count("usage") - len(costs))
        self.count("cost", sum(costs))
        times = [step.timestamp for step in steps if step.timestamp]
        self.started, self.ended = min(times, default=None), max(times, default=None)
        of_work = [step.timestamp for step in steps if step.timestamp and step.intent not in _SETTING]
        self.started_anew = min(of_work, default=None)


def session_rows(record: Record, session_id: str, facts: Facts, agents: Agents, blocks: Iterable[Totals]) -> Rows:
    blocks = list(blocks)

    def total(name: str) -> int:
        return sum(block.counts.get(name, 0) for block in blocks)

    def first(*intents: str) -> int | None:
        places = ([block.firsts[intent] for block in blocks if intent in block.firsts] for intent in intents)
        return next((min(each)[-1] for each in places if each), None)

    titles = [block.title for block in blocks if block.title]
    present = {agent for block in blocks for agent in block.agents}
    subagents = sorted(agent for agent in present if agent in agents.links or agent not in agents.aliases)
    active = {agent for block in blocks for agent in block.active_agents}
    starts = [block.started_anew for block in blocks] if any(block.has_copies for block in blocks) else []
    session = (
        session_id,
        facts.reading,
        min(facts.clients, key=lambda client: (client_named(client).pairing.is_archive, client)),
        min(filter(None, starts if any(starts) else (block.started for block in blocks)), default=None),
        max((block.ended for block in blocks if block.ended), default=None),
        first("folder"),
        max(titles)[-1] if titles else first(*_TITLE_INTENTS),
        first("fork"),
        *map(total, ("prompt", "tool_call", "error", "denied", "compaction")),
        len(subagents),
        total("removed"),
        total("output_tokens"),
        total("cost") if total("priced") else None,
        total("unpriced"),
    )
    telling = sorted(each for block in blocks for each in block.telling_calls)[:_TELLING_CALLS]
    calls = {agent: link.call_seq for agent, link in agents.links.items()}
    return {
        "summary_sessions": [session],
        "summary_repositories": repository_rows(record, first("folder"), [each[1:] for each in telling]),
        "summary_agents": [
            (session_id, agent, calls.get(agent), agents.labels.get(agent), int(agent in active)) for agent in subagents
        ],
    }
