"""The tree of a session's calls.

Calls are gathered by prompt, agent and tool, so the tree's width does not grow with the session. A
file that several tools touched appears under each of them, which keeps edges from crossing.
"""

from collections import defaultdict

from jcr_ledger.replay import wording
from jcr_ledger.replay.lineage.node import MAX_DEPTH, Node
from jcr_ledger.replay.prompts import Prompt, numbered
from jcr_ledger.replay.reasons import in_a_line
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.timeline import TimelineStep

EDGES_SQL = "SELECT source, target, relation, event_id FROM lineage_edges WHERE session_id = :session"


class CallTree:
    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._made: dict[tuple[Node, str, str], Node] = {}
        self._resources: defaultdict[str, list[tuple[str, str, str]]] = defaultdict(list)
        for _, target, relation, event_id in replay.db.execute(EDGES_SQL, {"session": replay.id}):
            kind, _, name = (target or "").partition(":")
            if kind in ("file", "host"):
                self._resources[event_id].append((kind, replay.clean(name) or "", relation))

    def _child(self, parent: Node, kind: str, label: str, anchor: str | None = None) -> Node:
        if (parent, kind, label) not in self._made:
            parent.children.append(node := Node(kind, label, "MCP" if kind == "server" else "", anchor))
            self._made[parent, kind, label] = node
        return self._made[parent, kind, label]

    def build(self) -> Node:
        replay, root = self._replay, Node("human", "Human")
        prompts = {prompt.step.event_id: self._prompt(root, prompt) for prompt in numbered(replay.prompts)}
        client = wording.CLIENT_NAMES.get(replay.facts["client"], "Agent")
        calls = replay.fill([step for step in replay.steps if step.intent == "tool_call"])
        spawners = {step.parent_call_event_id for step in replay.steps if step.intent == "agent"}
        agents: dict[str | None, tuple[Node, int]] = {}
        callers: dict[str | None, tuple[Node, int]] = {}

        def agent_of(step: TimelineStep) -> tuple[Node, int]:
            if step.agent_id in agents:
                return agents[step.agent_id]
            prompt = prompts.get(step.prompt_event_id or "") or self._child(root, "prompt", "No prompt on record")
            return self._child(prompt, "agent", client, step.anchor), 0

        by_id = {call.event_id: call for call in calls}
        for step in replay.steps:
            if step.intent == "agent":
                parent, depth = callers.get(step.parent_call_event_id) or agent_of(step)
                note = "Subagent" if step.is_imported else "Transcript not imported"
                node = Node("subagent", step.text or step.agent_id or "", note, step.anchor)
                if spawner := by_id.get(step.parent_call_event_id or ""):
                    node.label = wording.step_summary(spawner, spawner.text) or node.label
                    self._count(node, spawner)
                parent.children.append(node)
                agents[step.agent_id] = (node, depth + 1) if depth < MAX_DEPTH else (parent, depth)
            elif step.intent == "tool_call":
                callers[step.event_id] = agent_of(step)
                if step.event_id not in spawners:
                    self._call(callers[step.event_id][0], step)
        if not prompts:
            root.label = "Session"
        return root

    def _prompt(self, root: Node, prompt: Prompt) -> Node:
        label = wording.headline(prompt.step.text, 200) or "(text not kept)"
        if len(causes := self._replay.reasons.of(prompt.step.event_id)) > 1:
            label = in_a_line(causes, 200) or label
        root.children.append(node := Node("prompt", label, prompt.name, prompt.step.anchor, number=prompt.number))
        return node

    def _count(self, node: Node, call: TimelineStep) -> None:
        node.calls[call.event_id] = wording.ending(call).tone
        node.is_flagged |= self._replay.is_flagged(call)

    def _call(self, agent: Node, call: TimelineStep) -> None:
        project = self._replay.facts["project"]
        parent = self._child(agent, "server", call.mcp_server) if call.mcp_server else agent
        tool = self._child(parent, "tool", wording.tool_name(call.tool, call.mcp_server))
        for kind, name, relation in self._resources[call.event_id]:
            node = self._child(tool, kind, wording.relative(name, project))
            node.note = ", ".join(dict.fromkeys([*filter(None, node.note.split(", ")), relation.replace("_", " ")]))
            self._count(node, call)
        if not self._resources[call.event_id]:
            label = wording.abridged(wording.step_summary(call, call.text, project))[:200] or call.tool or ""
            words = (wording.ending(call).words, wording.decider_label(call.decided_by, call.basis))
            note = " · ".join(filter(None, words))
            tool.children.append(node := Node("call", label, note))
            self._count(node, call)
