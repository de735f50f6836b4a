"""Works out a session's summary rows: what is a copy, how each call ended, and what led to it.

The result depends only on which events the ledger holds, never on the order in which sources were
imported.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.store.format1.hook_facts import Ending, HookRecord, Script, Scripts, hook_records, is_from_hook
from jcr_ledger.store.format1.steps import Step, as_arguments

Row = tuple[Any, ...]

_SELECT = f"SELECT {', '.join(Step.__struct_fields__)} FROM events"
_UNSHARED_STEPS, _SHARING_STEPS = 50_000, 5_000
_TITLE_INTENTS = ("prompt", "command", "agent_task", "message", "declaration")
_IN_READING = "session_id = :session AND reading = :reading AND seq <= :size"
_ARCHIVES = "SELECT source_id FROM snapshots WHERE session_id = ? AND client = 'jep'"
_COUNT_WITH_KEYS = "SELECT count(*) FROM json_each(?) CROSS JOIN events ON step_key = value WHERE seq <= ?"
_SHARED_WITH_OTHERS = (
    f"step_key IN (SELECT step_key FROM events WHERE {_IN_READING}) AND session_id <> :session AND seq <= :size"
)
_OF_SESSION = "seq IN (SELECT seq FROM events WHERE session_id = ?)"

# Each table, with the condition that picks a session's rows and the columns that identify one.
TABLES = {
    "summary_sessions": ("session_id = ?", ("session_id",)),
    "summary_agents": ("session_id = ?", ("session_id", "agent_id")),
    "summary_calls": (_OF_SESSION, ("seq",)),
    "summary_steps": (_OF_SESSION, ("seq",)),
}


def stored_rows(db: sqlite3.Connection, session_id: str) -> dict[str, set[Row]]:
    return {
        table: set(db.execute(f"SELECT * FROM main.{table} WHERE {where}", (session_id,)))
        for table, (where, _) in TABLES.items()
    }


class Summariser:
    """Summarises the ledger as it stood at `size` events."""

    def __init__(self, db: sqlite3.Connection, size: int) -> None:
        self._db, self._size = db, size
        self._readings: dict[str, int] = {}
        self._ranks: dict[str, Row] = {}

    def _scope(self, session_id: str) -> dict[str, object]:
        if session_id not in self._readings:
            sql = "SELECT max(reading) FROM events WHERE session_id = ? AND seq <= ?"
            self._readings[session_id] = self._db.execute(sql, (session_id, self._size)).fetchone()[0] or OWN_READING
        return {"session": session_id, "reading": self._readings[session_id], "size": self._size}

    def _session_rank(self, session_id: str) -> Row:
        """Who owns shared history: not a session that says it is a fork, and else the one that ended first."""
        if session_id not in self._ranks:
            sql = f"SELECT max(intent = 'fork'), max(relayed IS NULL), max(timestamp) FROM events WHERE {_IN_READING}"
            is_fork, is_first_hand, ended = self._db.execute(sql, self._scope(session_id)).fetchone()
            self._ranks[session_id] = (is_fork, not is_first_hand, ended or "~", session_id)
        return self._ranks[session_id]

    def _others(self, own: list[Step], scope: dict[str, object]) -> list[Step]:
        """The steps of other sessions that share a key with these. Mostly the index alone shows that there are none."""
        keys = [step.step_key for step in own if step.step_key is not None]
        if self._db.execute(_COUNT_WITH_KEYS, (json.dumps([*set(keys)]), self._size)).fetchone()[0] == len(keys):
            return []
        steps = _load(self._db.execute(f"{_SELECT} WHERE {_SHARED_WITH_OTHERS}", scope))
        return [step for step in steps if step.reading == self._scope(step.session_id)["reading"]]

    def summarise(self, session_id: str) -> dict[str, set[Row]]:
        scope = self._scope(session_id)
        if scope["reading"] == OWN_READING:
            return {table: set() for table in TABLES}
        own = _load(self._db.execute(f"{_SELECT} WHERE {_IN_READING} ORDER BY seq", scope))
        others = self._others(own, scope)
        related = {step.session_id for step in others}
        ranks = {each: self._session_rank(each) for each in (*related, session_id)} if related else {session_id: ()}
        return _Session(self._db, own, others, ranks).rows()


def _load(cursor: sqlite3.Cursor) -> list[Step]:
    """Most values repeat from step to step. Sharing them takes time, so only a huge session does it."""
    steps = [Step(*row) for row in cursor.fetchmany(_UNSHARED_STEPS)]
    while rows := cursor.fetchmany(_SHARING_STEPS):
        shared: Callable[[Any, Any], Any] = dict[Any, Any]().setdefault
        steps += [Step(*map(shared, row, row)) for row in rows]
    return steps


def _position(step: Step) -> Row:
    """An order among a session's steps that does not depend on which of its files came first."""
    return (step.agent_id is not None, step.relayed or 0, step.timestamp or "~", step.source_id, step.seq)


class _Session:
    def __init__(self, db: sqlite3.Connection, own: list[Step], others: list[Step], ranks: dict[str, Row]) -> None:
        self._db, self._own, self._ranks = db, own, ranks
        self._session_id = own[0].session_id
        self._by_id = {step.event_id: step for step in own}
        # The status and original of each step that is not counted here.
        self._copies: dict[int, tuple[str, Step | None]] = {}
        self._results: defaultdict[str | None, list[Step]] = defaultdict(list)
        self._hook_records: dict[str | None, HookRecord] = {}
        self._hook_only_calls: list[Step] = []
        # The sources that are archives or packs. Their steps name the client that they first came from.
        self._archives = {row[0] for row in db.execute(_ARCHIVES, (self._session_id,))}
        self._textless = self._archives and self._archives - {step.source_id for step in own if step.size is not None}
        self._find_copies(*self._set_hooks_aside(own, others))
        for call in self._hook_only_calls:
            del self._copies[call.seq]
        self._shown = [step for step in own if self._copies.get(step.seq, ("",))[0] != "repeat"]
        self._of: defaultdict[str, list[Step]] = defaultdict(list)
        for step in self._shown:
            self._of[step.intent].append(step)
        self._spawns = self._link_agents()
        self._scripts = self._link_scripts()

    def _set_hooks_aside(self, own: list[Step], others: list[Step]) -> tuple[list[Step], list[Step]]:
        """Return the steps that transcripts give."""
        hooked = [step for step in (*own, *others) if step.relayed and is_from_hook(step)]
        if not hooked:
            return own, others
        self._hook_records = hook_records(hooked)
        self._copies.update({step.seq: ("repeat", None) for step in hooked if step.session_id == self._session_id})
        own, others = ([step for step in steps if not is_from_hook(step)] for steps in (own, others))
        calls = [step for step in (*own, *others) if step.intent == "tool_call"]
        # An archive and `codex exec --json` have every call, under keys that match no hook's.
        apart = self._archives - {step.source_id for step in hooked}
        if not calls or not all(call.source_id in apart or (call.client == "codex" and call.relayed) for call in calls):
            unrecorded = self._hook_records.keys() - {call.step_key for call in calls}
            seen = filter(None, (self._hook_records[key].call for key in unrecorded))
            self._hook_only_calls = [call for call in seen if call.call_id and call.session_id == self._session_id]
        return own, others

    def _link_scripts(self) -> dict[int, Script]:
        """The Codex script behind each inner call that only a hook saw."""
        inner = [call for call in self._hook_only_calls if (call.call_id or "").startswith("exec-")]
        if not inner:
            return {}
        endings = ((call, self._ending(call).result) for call in self._of["tool_call"] if call.tool_name == "exec")
        scripts = Scripts([Script(call, end if end and end.weight else None) for call, end in endings], self._text)
        return {call.seq: script for call in inner if (script := scripts.maker_of(call))}

    def _claim(self, step: Step) -> Row:
        """Of all the copies of a step, the one with the lowest claim is the one that counts."""
        best_informed = (-(step.output_tokens or 0), step.outcome == "no_result", step.source_id in self._textless)
        place = (step.relayed or 0, step.agent_id or "", step.source_id, step.seq)
        return (*best_informed, self._ranks[step.session_id], *place)

    def _find_copies(self, own: list[Step], others: list[Step]) -> None:
        groups: defaultdict[Row, list[Step]] = defaultdict(list)
        for step in (*own, *others):
            if step.step_key is not None:
                groups[step.step_key, step.weight].append(step)
        for (key, weight), group in groups.items():
            if len(group) > 1 or group[0].session_id != self._session_id:
                group.sort(key=self._claim)
                self._mark_copies(group[0], [step for step in group if step.session_id == self._session_id])
            if weight is not None:
                self._results[key].append(group[0])
        # `codex exec --json` gives its steps ids of its own, so they cannot be paired with the rollout's.
        if any(step.client == "codex" and not step.relayed and step.agent_id is None for step in own):
            self._copies.update({step.seq: ("repeat", None) for step in own if step.relayed})
        # An archive is second-hand, and gives way to the transcript that it was made from.
        if any(step.source_id not in self._archives and step.intent != "folder" for step in own):
            self._copies.update({step.seq: ("repeat", None) for step in own if step.source_id in self._archives})

    def _mark_copies(self, original: Step, here: list[Step]) -> None:
        if here and here[0] is not original:
            self._copies[here[0].seq] = "copy", original
        for step in here[1:]:
            is_revision = step.source_id == here[0].source_id and step.version != here[0].version
            self._copies[step.seq] = "revision" if is_revision else "repeat", here[0]

    def _parent(self, step: Step) -> Step | None:
        parent = self._by_id.get(step.parent_event_id or "")
        status, original = self._copies.get(parent.seq, (None, None)) if parent else (None, None)
        return original if status == "repeat" else parent

    def _link_agents(self) -> dict[str, Step | None]:
        """The call that started each subagent, where anything shows it."""
        calls = {call.call_id: call for call in reversed(self._of["tool_call"]) if call.call_id}
        spawns: dict[str, Step | None] = {step.agent_id: None for step in self._shown if step.agent_id}
        links = [(calls[start.call_id], start.agent_id) for start in self._of["agent_start"] if start.call_id in calls]
        for call, agent in sorted(links, key=lambda link: (link[0].timestamp or "~", link[0].call_id), reverse=True):
            if agent and agent != call.agent_id:
                spawns[agent] = call
        # A stream calls a subagent by the id of its call. The transcript's own name for it is the better one.
        for agent, spawn in list(spawns.items()):
            if spawn and agent != spawn.call_id:
                spawns.pop(spawn.call_id or "", None)
        if None in spawns.values():
            self._link_by_task(spawns)
        return spawns

    def _link_by_task(self, spawns: dict[str, Step | None]) -> None:
        """The oldest layouts link nothing, but a subagent's first message is the prompt in its call."""
        taken = {call.seq for call in spawns.values() if call}
        by_prompt: defaultdict[object, list[Step]] = defaultdict(list)
        for call in sorted(self._of["tool_call"], key=_position):
            if call.tool_name in ("Task", "Agent") and call.seq not in taken and (text := self._text(call)):
                by_prompt[str(as_arguments(text).get("prompt")).strip()].append(call)
        for task in sorted(self._of["agent_task"], key=_position) if by_prompt else ():
            if task.agent_id and not spawns.get(task.agent_id) and (calls := by_prompt.get(self._text(task).strip())):
                spawns[task.agent_id] = calls.pop(0)

    def _text(self, step: Step) -> str:
        row = self._db.execute("SELECT text FROM texts WHERE seq = ?", (step.seq,)).fetchone()
        return row[0] or "" if row else ""

    def _parent_call(self, call: Step) -> Step | None:
        parent = self._scripts[call.seq].call if call.seq in self._scripts else self._parent(call)
        return parent if parent and parent.intent == "tool_call" else self._spawns.get(call.agent_id or "")

    def _prompt(self, call: Step) -> Step | None:
        """The person's words behind a call, through any scripts and subagents between."""
        step: Step | None = call
        for _ in range(100):
            if step is None:
                break
            if (parent := self._parent(step)) and parent.intent in ("prompt", "command"):
                return parent
            step = self._parent_call(step)
        return None

    def _ending(self, call: Step) -> Ending:
        results = self._results.get(call.step_key, [])
        if len(results) > 1:
            results = sorted(results, key=lambda result: -(result.weight or 0))
        result = results[0] if results else None
        said = [*results, call]
        basis = next((step for step in said if step.decided_by), None) or next(
            (step for step in said if step.basis), None
        )
        outcome = (result and result.outcome) or "no_result"
        return Ending(outcome, (basis and basis.decided_by) or "unknown", result, basis)

    @cached_property
    def _lists_inner_calls(self) -> bool:
        """Older rollouts record none of a script's calls, so that a missing one means nothing."""
        return any(not call.relayed and (call.call_id or "").startswith("exec-") for call in self._of["tool_call"])

    def _call_row(self, call: Step) -> Row:
        ending, given, context, request = self._ending(call), call, None, None
        if seen := self._hook_records.get(call.step_key):
            script, given, request = self._scripts.get(call.seq), seen.changed or call, seen.request
            # Only Claude Code tells a hook the true mode and server. An inner call has its script's mode.
            context = seen.call if call.client == "claude-code" else script.call if script else None
            inner = script and not ending.result and seen.inner_ending(call, script, self._lists_inner_calls)
            ending = inner or seen.complete(ending, (context or call).permission_mode, call.client)
        linked = (ending.result, ending.basis, self._parent_call(call), self._prompt(call), given, context, request)
        return (
            call.seq,
            int(call.seq not in self._copies),
            ending.outcome,
            ending.decided_by,
            *[step.seq if step else None for step in linked],
        )

    def _first(self, *intents: str) -> int | None:
        steps = next((steps for intent in intents if (steps := self._of[intent])), None)
        return min(steps, key=_position).seq if steps else None

    def rows(self) -> dict[str, set[Row]]:
        calls = {self._call_row(call) for call in self._of["tool_call"]}
        outcomes = Counter(row[2] for row in calls if row[1])
        counted = {
            intent: [step for step in steps if step.seq not in self._copies] for intent, steps in self._of.items()
        }
        removed = {
            self._by_id[step.parent_event_id].seq: step.seq for step in self._of["removal"] if step.parent_event_id
        }
        times = [step.timestamp for step in self._own if step.timestamp and step.seq not in self._copies]
        titles = [step for step in self._of["title"] if step.agent_id is None]
        session = (
            self._session_id,
            self._own[0].reading,
            min({step.client or "" for step in self._own}, key=lambda client: (client == "jep", client)),
            min(times, default=None),
            max(times, default=None),
            self._first("folder"),
            max(titles, key=_position).seq if titles else self._first(*_TITLE_INTENTS),
            self._first("fork"),
            len(counted.get("prompt", ())),
            outcomes.total(),
            outcomes["error"],
            outcomes["denied"],
            len(counted.get("compaction", ())),
            len(self._spawns),
            len(removed),
            sum(step.output_tokens or 0 for step in counted.get("usage", ())),
        )
        labels = {start.agent_id: start.seq for start in sorted(self._of["agent_start"], key=_position) if start.size}
        agents = {
            (self._session_id, agent, call and call.seq, labels.get(agent)) for agent, call in self._spawns.items()
        }
        steps = set()
        for seq in self._copies.keys() | removed.keys():
            status, original = self._copies.get(seq, (None, None))
            steps.add((seq, status, original and original.seq, removed.get(seq)))
        return {"summary_sessions": {session}, "summary_agents": agents, "summary_calls": calls, "summary_steps": steps}
