"""The real reason for a step. Behind a prompt like "yes" stand the proposal that it accepts and an earlier request."""

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.handover import FOLLOWS
from jcr_ledger.clients.questions import answers_to
from jcr_ledger.clients.records import as_arguments
from jcr_ledger.clients.registry import client_named
from jcr_ledger.replay.timeline import PROMPTS, TOOL_NAME
from jcr_ledger.replay.wording import opening
from jcr_ledger.replies import answered_part, is_reply, without_markup

Kind = Literal["request", "proposal", "plan", "prompt", "answer"]
LABELS: dict[Kind, str] = {
    "request": "Request",
    "proposal": "Proposal",
    "plan": "Approved plan",
    "prompt": "Prompt",
    "answer": "Answer",
}

# A loop may say "continue" thousands of times, and each would walk back over all the others.
_MAX_TURNS_BACK = 300
_CONVERSATION = f"""
    SELECT t.seq, t.event_id, t.timestamp, t.intent, t.outcome, t.removed_by IS 'client', t.prompt_event_id,
      e.client, {TOOL_NAME}, t.mcp_server,
      CASE t.intent WHEN 'agent_task' THEN json_extract(e.data, '$.{FOLLOWS}') END
    FROM timeline t JOIN events e ON e.seq = t.seq
    WHERE t.session_id = ? AND t.agent_id IS NULL AND t.revises IS NULL AND NOT t.hook_only
      AND t.intent IN ('prompt', 'command', 'agent_task', 'message', 'tool_call')
    ORDER BY coalesce(min(t.timestamp) OVER (PARTITION BY t.source_id), '~'), t.source_id, t.seq
"""
_ASKED = "SELECT input, output FROM tool_calls WHERE seq = ?"
_ABOVE = """
    SELECT session_id, coalesce(revises, parent_call_event_id, prompt_event_id) FROM timeline WHERE event_id = ?
"""


class Cause(NamedTuple):
    """`text` is whole, and `gist` the part that matters, on one line. Both are None if it was erased or not kept."""

    kind: Kind
    session_id: str
    event_id: str
    timestamp: str | None
    text: str | None
    gist: str | None

    @property
    def label(self) -> str:
        return LABELS[self.kind]


class _Turn(NamedTuple):
    """A step of the conversation between the person and the main agent."""

    seq: int
    event_id: str
    timestamp: str | None
    intent: str
    outcome: str | None
    taken_back: int
    prompt_id: str | None
    client: str
    tool: str | None
    server: str | None
    follows: str | None

    @property
    def is_plan(self) -> bool:
        return self.intent == "tool_call" and _bare_action(self.client, self.tool, self.server).plan is not None

    @property
    def is_question(self) -> bool:
        return self.intent == "tool_call" and _bare_action(self.client, self.tool, self.server).questions is not None


@cache
def _bare_action(client: str, tool: str | None, server: str | None) -> Action:
    return client_named(client).classify(tool, server, {})


class Reasons:
    """Keep one for many steps: it reads each session once. Every text passes through `clean` before it is cut."""

    def __init__(self, db: sqlite3.Connection, clean: Callable[[str | None], str | None] = lambda text: text) -> None:
        self._db, self._clean = db, clean
        self._conversations: dict[str, _Conversation] = {}

    def of(self, event_id: str | None) -> list[Cause]:
        """For a call or a prompt, oldest first. Most have only their prompt, and some have nothing on record."""
        seen = set()
        while event_id not in seen and (links := self._db.execute(_ABOVE, (event_id,)).fetchone()):
            seen.add(event_id)
            session_id, above = links
            conversation = self._conversation(session_id)
            if (at := conversation.places.get(event_id)) is not None:
                causes = conversation.causes(at)
                return [*self._request_before(conversation, causes), *causes]
            event_id = above
        return []

    def line(self, event_id: str | None, length: int = 300) -> str | None:
        return in_a_line(self.of(event_id), length)

    def behind(self, prompt_id: str) -> list[Cause]:
        """What a prompt agrees to, and the request before that. Nothing if it speaks for itself."""
        return [cause for cause in self.of(prompt_id) if cause.kind != "prompt"]

    def _conversation(self, session_id: str) -> "_Conversation":
        if session_id not in self._conversations:
            self._conversations[session_id] = _Conversation(self._db, session_id, self._clean)
        return self._conversations[session_id]

    def _request_before(self, conversation: "_Conversation", causes: list[Cause]) -> list[Cause]:
        """A plan that opens a session was asked for in the session before it."""
        opener = conversation.turns[conversation.places[causes[0].event_id]] if causes else None
        if not opener or not opener.follows:
            return []
        earlier = self._conversation(opener.follows)
        times = [(turn.timestamp or "", at) for at, turn in enumerate(earlier.turns) if turn.is_plan]
        planned = max((each for each in times if each[0] <= (opener.timestamp or "~")), default=None)
        found = earlier.causes(planned[1]) if planned else []
        return [each._replace(kind="request") for each in found if each.kind in ("request", "prompt")][:1]


class _Conversation:
    def __init__(self, db: sqlite3.Connection, session_id: str, clean: Callable[[str | None], str | None]) -> None:
        self._db, self._id, self._clean = db, session_id, clean
        self.turns = [_Turn(*row) for row in db.execute(_CONVERSATION, (session_id,))]
        self.places: dict[str | None, int] = {turn.event_id: at for at, turn in enumerate(self.turns)}
        self._led_to_work = {turn.prompt_id for turn in self.turns}
        self._milestones = [
            at for at, turn in enumerate(self.turns) if turn.intent in (*PROMPTS, "agent_task") or turn.is_plan
        ]
        self._questions = [at for at, turn in enumerate(self.turns) if turn.is_question and turn.outcome == "ok"]
        self._answer = cache(self._read_answer)
        self._text, self._is_reply, self._cause = cache(self._read), cache(self._only_replies), cache(self._describe)

    def causes(self, step: int) -> list[Cause]:
        """Walks back over replies to the last prompt that asks for something in its own words."""
        prompt = step if self.turns[step].intent in PROMPTS else self.places.get(self.turns[step].prompt_id)
        found: dict[Kind, Cause] = {}
        for at in self._back_from(step):
            turn = self.turns[at]
            if turn.is_plan or turn.follows:
                if (turn.outcome == "ok" or turn.follows) and at != step and "plan" not in found:
                    found["plan"] = self._cause("plan", at)
                if turn.follows:
                    break
            elif turn.intent == "agent_task" or prompt is None:
                break
            elif at <= prompt:
                is_first = "prompt" not in found
                # A command such as `/compact` asks nothing of the agent.
                if turn.intent == "command" and not is_first and turn.event_id not in self._led_to_work:
                    continue
                if is_first or not self._is_reply(at):
                    kind: Kind = "prompt" if is_first else "request"
                    found[kind] = self._cause(kind, at)
                if not self._is_reply(at):
                    break
                if "proposal" not in found and (offer := self._offer_before(at)) is not None:
                    found["proposal"] = self._cause("proposal", offer, self._text(at))
        asked = bisect_left(self._questions, step)
        if asked and prompt is not None and (at := self._questions[asked - 1]) > prompt and (given := self._answer(at)):
            found["answer"] = given
        return sorted(found.values(), key=lambda cause: self.places[cause.event_id])

    def _read_answer(self, at: int) -> Cause | None:
        """What the person chose when the agent asked through a tool."""
        turn = self.turns[at]
        asked, result = self._db.execute(_ASKED, (turn.seq,)).fetchone() or (None, None)
        questions = client_named(turn.client).classify(turn.tool, turn.server, as_arguments(asked or "")).questions
        pairs = answers_to(questions or (), result or "")
        if not (text := self._clean("; ".join(f"“{answer}” to “{question}”" for question, answer in pairs))):
            return None
        return Cause("answer", self._id, turn.event_id, turn.timestamp, text, opening(text, 600))

    def _back_from(self, step: int) -> Iterator[int]:
        end, was_undone = bisect_right(self._milestones, step), self.turns[step].taken_back
        nearest = reversed(self._milestones[max(0, end - _MAX_TURNS_BACK) : end])
        return (at for at in nearest if was_undone or not self.turns[at].taken_back)

    def _offer_before(self, prompt: int) -> int | None:
        """The agent's closing words. It has none if it was stopped in the middle of its work."""
        at = prompt - 1
        while at >= 0 and (
            self.turns[at].intent == "command" or self.turns[at].taken_back > self.turns[prompt].taken_back
        ):
            at -= 1
        return at if at >= 0 and (self.turns[at].intent == "message" or self.turns[at].is_plan) else None

    def _only_replies(self, prompt: int) -> bool:
        text, offer = self._text(prompt), self._offer_before(prompt)
        if self.turns[prompt].intent != "prompt" or text is None:
            return False
        return is_reply(text, None if offer is None else self._text(offer))

    def _read(self, at: int) -> str | None:
        turn = self.turns[at]
        (text,) = self._db.execute("SELECT text FROM timeline WHERE seq = ?", (turn.seq,)).fetchone()
        if text is None or not turn.is_plan:
            return self._clean(text)
        plan = client_named(turn.client).classify(turn.tool, turn.server, as_arguments(text)).plan
        # A call that holds no plan puts forward what the agent has just said.
        return self._clean(plan) or (self._text(at - 1) if at and self.turns[at - 1].intent == "message" else None)

    def _describe(self, kind: Kind, at: int, reply: str | None = None) -> Cause:
        turn, text = self.turns[at], self._text(at)
        if text is None:
            gist = None
        elif turn.is_plan or turn.follows:
            gist = opening(without_markup(text.partition("\n")[2] if turn.follows else text), 600)
        else:
            gist = opening(answered_part(text, reply) if reply else text, 600)
        return Cause(kind, self._id, turn.event_id, turn.timestamp, text, gist)


def in_a_line(causes: Sequence[Cause], length: int = 300) -> str | None:
    """Such as: “yes” to “Shall I drop the old table?”, after “Tidy the schema”. None if nothing can be shown."""
    gists = {cause.kind: cause.gist for cause in causes if cause.gist}
    joints: dict[Kind, str] = {"prompt": "", "proposal": " to ", "plan": ", by the plan ", "request": ", after "}
    if answer := gists.get("answer"):
        # It is the person's latest word, so it comes first. It has its own quotation marks.
        first = opening(answer, length // 2)
        rest = in_a_line([cause for cause in causes if cause.kind != "answer"], length - len(first) - len(", after "))
        return f"{first}, after {rest}" if rest else first
    kinds = [kind for kind in joints if kind in gists]
    room, quoted = length - sum(len(joints[kind]) + 2 for kind in kinds), {}
    # What a short part leaves over goes to the longer ones.
    for done, kind in enumerate(sorted(kinds, key=lambda kind: len(gists[kind]))):
        quoted[kind] = opening(gists[kind], max(8, room // (len(kinds) - done)))
        room -= len(quoted[kind])
    return "".join(f"{joints[kind]}“{quoted[kind]}”" for kind in kinds).lstrip(", ") or None
