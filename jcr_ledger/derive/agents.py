"""The call that started each subagent, where anything shows it."""

from collections import defaultdict
from typing import NamedTuple

import msgspec

from jcr_ledger.clients.records import as_json
from jcr_ledger.clients.registry import client_named, kind_of
from jcr_ledger.derive.copies import Copies, position
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent

_INTENTS = ("agent_start", "agent_task")
_MAX_DEPTH = 10
_IN_SESSION = "session_id = ? AND reading = ?"


class Link(NamedTuple):
    call_seq: int
    # The agent that made the call.
    caller: str | None


class Agents(msgspec.Struct, omit_defaults=True):
    links: dict[str, Link] = {}
    # The step that says what each is for.
    labels: dict[str, int] = {}
    # A stream calls a subagent by the id of its call. These are such names of agents that have a better one.
    aliases: set[str] = set()
    # The ids of the calls that are said to have started an agent.
    call_ids: set[str] = set()
    # How many subagents lie above each nested one. Steps that a subagent replays stay with the one above.
    depths: dict[str, int] = {}
    # Some agent is in a group, which a call's result may yet name.
    awaits_group: bool = False

    def rest_on(self, step: StoredEvent) -> bool:
        """Whether a new step could change any of this."""
        if step.intent == "tool_call":
            return step.call_id in self.call_ids or _starts_agent(step.client, step.tool_name, step.mcp_server)
        if step.intent == "tool_result":
            return self.awaits_group and _starts_agent(step.client, step.tool_name, None)
        return step.intent in _INTENTS

    def moved_since(self, before: "Agents") -> set[str]:
        """The agents that now hang from another call, and all below them."""
        moved = {
            agent for agent in self.links.keys() | before.links if self.links.get(agent) != before.links.get(agent)
        }
        while below := {agent for agent, link in self.links.items() if link.caller in moved} - moved:
            moved |= below
        return moved


def _starts_agent(client: str | None, tool: str | None, server: str | None) -> bool:
    return kind_of(client, tool, server) == "spawn"


def link_agents(record: Record, copies: Copies, session_id: str, reading: int) -> Agents:
    def shown(where: str, *values: object) -> list[StoredEvent]:
        steps = record.select(f"{_IN_SESSION} AND {where}", session_id, reading, *values)
        copies.look_at(steps)
        return sorted(filter(copies.is_shown, steps), key=position)

    depths = _depths(record, session_id, reading)
    copies.rank_agents(depths)
    steps = shown("intent IN (?, ?) AND agent_id IS NOT NULL", *_INTENTS)
    starts = {(step.agent_id or "", step.call_id): step for step in steps if step.intent == "agent_start"}
    agents = Agents(depths=depths, call_ids={call_id for _, call_id in starts if call_id})
    agents.labels = {step.agent_id or "": step.seq for step in steps if step.intent == "agent_start" and step.size}

    among = "intent = 'tool_call' AND {} IN (SELECT value FROM json_each(?))"
    named = shown(among.format("call_id"), as_json(agents.call_ids)) if agents.call_ids else []
    calls = {call.call_id: call for call in sorted(named, key=lambda call: -call.seq)}
    spawns: dict[str, StoredEvent] = {}
    pairs = [(calls[call_id], agent) for agent, call_id in starts if call_id in calls]
    for call, agent in sorted(pairs, key=lambda pair: (pair[0].timestamp or "~", pair[0].call_id), reverse=True):
        if agent != call.agent_id:
            spawns[agent] = call
    agents.aliases = {call.call_id or "" for agent, call in spawns.items() if agent != call.call_id}
    spawns = {agent: call for agent, call in spawns.items() if agent not in agents.aliases}

    tasks = [step for step in steps if step.intent == "agent_task" and step.agent_id not in spawns]
    if tasks:
        sql = f"SELECT DISTINCT client, tool_name, mcp_server FROM events WHERE {_IN_SESSION} AND intent = 'tool_call'"
        tools = [row[1] for row in record.db.execute(sql, (session_id, reading)) if _starts_agent(*row)]
        spawning = shown(among.format("tool_name"), as_json(tools))
        agents.awaits_group = _link_by_group(record, copies, spawns, tasks, spawning)
        _link_by_task(record, spawns, tasks, spawning)
    agents.links = {agent: Link(call.seq, call.agent_id) for agent, call in spawns.items()}
    return agents


def _depths(record: Record, session_id: str, reading: int) -> dict[str, int]:
    """Of the agents that hold the call which started another, the one nearest the top made it."""
    starts = record.select(f"{_IN_SESSION} AND intent = 'agent_start' AND call_id IS NOT NULL", session_id, reading)
    where = f"{_IN_SESSION} AND intent = 'tool_call' AND call_id IN (SELECT value FROM json_each(?))"
    holders: defaultdict[str | None, set[str | None]] = defaultdict(set)
    for call in (
        record.select(where, session_id, reading, as_json([start.call_id for start in starts])) if starts else ()
    ):
        holders[call.call_id].add(call.agent_id)
    callers: defaultdict[str, set[str | None]] = defaultdict(set)
    for start in starts:
        callers[start.agent_id or ""] |= holders[start.call_id] - {start.agent_id}
    nested = {agent: above for agent, above in callers.items() if above and None not in above}
    depths: dict[str, int] = {}
    for depth in range(1, _MAX_DEPTH):
        placed = [agent for agent, above in nested.items() if not above <= nested.keys()]
        depths |= dict.fromkeys(placed, depth)
        nested = {agent: above for agent, above in nested.items() if agent not in depths}
    return depths


def _link_by_group(
    record: Record, copies: Copies, spawns: dict[str, StoredEvent], tasks: list[StoredEvent], calls: list[StoredEvent]
) -> bool:
    """Return whether any agent is in a group. One that is resumed has several calls, and the latest counts."""
    groups = [(task, client_named(task.client).pairing.group_of(record.first_path(task))) for task in tasks]
    members = [(task, group) for task, group in groups if group]
    by_group: defaultdict[str | None, list[StoredEvent]] = defaultdict(list)
    for call in calls if members else ():
        for result in copies.results(call):
            by_group[client_named(call.client).pairing.group_started(record.kept_record(result))].append(call)
    for task, group in members:
        if started := by_group.get(group):
            earlier = [call for call in started if (call.timestamp or "") <= (task.timestamp or "")]
            spawns.setdefault(task.agent_id or "", earlier[-1] if earlier else started[0])
    return bool(members)


def _link_by_task(
    record: Record, spawns: dict[str, StoredEvent], tasks: list[StoredEvent], calls: list[StoredEvent]
) -> None:
    """The oldest layouts link nothing, but a subagent's first message is the task in its call."""
    taken = {call.seq for call in spawns.values()}
    by_task: defaultdict[str, list[StoredEvent]] = defaultdict(list)
    for call in calls:
        if call.seq not in taken and (text := client_named(call.client).pairing.task_of(record.arguments(call) or {})):
            by_task[text].append(call)
    for task in tasks if by_task else ():
        if (
            task.agent_id
            and task.agent_id not in spawns
            and (alike := by_task.get((record.text(task).text or "").strip()))
        ):
            spawns[task.agent_id] = alike.pop(0)
