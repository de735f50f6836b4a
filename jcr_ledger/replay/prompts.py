"""What to call each step that starts a turn. Only those that the session's count of prompts covers get a number."""

from collections.abc import Sequence
from typing import NamedTuple

from jcr_ledger.replay.timeline import TimelineStep


class Prompt(NamedTuple):
    step: TimelineStep
    name: str
    number: int | None = None


def numbered(steps: Sequence[TimelineStep]) -> list[Prompt]:
    prompts, number = [], 0
    for step in steps:
        if step.intent == "command":
            prompts.append(Prompt(step, "Command"))
        elif step.copied_from or step.revises:
            prompts.append(Prompt(step, "Copied prompt" if step.copied_from else "Rewritten prompt"))
        else:
            number += 1
            prompts.append(Prompt(step, f"Prompt {number}", number))
    return prompts
