"""Model responses, grouped into the runs between one input of a person's and the next."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from jcr_ledger.audit.session import Session
from jcr_ledger.clients.registry import client_named
from jcr_ledger.replay.timeline import TimelineStep

_BY_MODEL = ("message", "reasoning", "tool_call")
_TO_MODEL = ("prompt", "command", "agent_task", "tool_result", "interruption", "turn_end")


class Run(NamedTuple):
    # None for what came before any input.
    start: TimelineStep | None
    responses: list[TimelineStep]

    @property
    def is_a_turn(self) -> bool:
        """A command such as `/cost` or `! ls` is a turn of the conversation only if the model answers it."""
        return (
            self.start is not None and self.start.is_counted and (self.start.intent == "prompt" or bool(self.responses))
        )


def _is_persons_input(step: TimelineStep) -> bool:
    return step.actor == "human" and step.intent in ("prompt", "command") and step.revises is None


def runs_of(session: Session) -> list[Run]:
    """A subagent's responses belong to the run during which they came."""
    by_source: defaultdict[str, list[TimelineStep]] = defaultdict(list)
    for step in sorted([*session.steps, *session.responses], key=lambda step: step.seq):
        by_source[step.source_id].append(step)
    runs, elsewhere = [Run(None, [])], []
    for steps in sorted(by_source.values(), key=lambda steps: next((s.timestamp for s in steps if s.timestamp), "~")):
        stretches: list[tuple[TimelineStep | None, list[TimelineStep]]] = [(None, [])]
        for step in steps:
            if _is_persons_input(step):
                stretches.append((step, []))
            elif step.revises is None:
                stretches[-1][1].append(step)
        for start, stretch in stretches:
            responses = _responses(stretch, session.facts["client"])
            if start is None:
                elsewhere += responses
            else:
                runs.append(Run(start, responses))
    timed = sorted((run.start.timestamp, at) for at, run in enumerate(runs) if run.start and run.start.timestamp)
    for response in elsewhere:
        before = bisect_right(timed, (response.timestamp or "", len(runs)))
        runs[timed[before - 1][1] if before else 0].responses.append(response)
    for run in runs:
        run.responses.sort(key=lambda response: response.timestamp or "")
    return runs


def _responses(steps: list[TimelineStep], client: str) -> list[TimelineStep]:
    """A record of usage marks each response, but some clients leave some out."""
    marked = [step for step in steps if step.intent == "usage"]
    return marked if marked and client_named(client).marks_each_response else max(marked, _openings(steps), key=len)


def _openings(steps: list[TimelineStep]) -> list[TimelineStep]:
    """The steps at which the model speaks after it was told something."""
    found: list[TimelineStep] = []
    speaking: set[str | None] = set()
    for step in steps:
        if step.intent in _TO_MODEL:
            speaking.discard(step.agent_id)
        elif step.intent in _BY_MODEL and step.agent_id not in speaking and not _is_scripted(step):
            speaking.add(step.agent_id)
            found.append(step)
    return found


def _is_scripted(step: TimelineStep) -> bool:
    return step.intent == "tool_call" and client_named(step.client).is_scripted(step.call_id)
