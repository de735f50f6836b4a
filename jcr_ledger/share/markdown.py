"""One session as Markdown. Transcript text that could be a tag, an image or a script stands only as code."""

import re
from collections.abc import Iterator

from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of
from jcr_ledger.replay import wording
from jcr_ledger.replay.calls import call_input
from jcr_ledger.replay.code_spans import as_code, ticks_around
from jcr_ledger.replay.markup import visible
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.timeline import PROMPTS, TimelineStep
from jcr_ledger.share.shareable import shareable
from jcr_ledger.verify.session import OpenSession

_MAX_DEPTH = 8
_OUTPUT_CHARACTERS = 4000
# What might open a tag, an image, a link definition, or a link to anything but the web.
_ACTIVE = re.compile(r"<|!\[|\]:|\]\((?!https?://)")
_SIGNS = {"@": ""}


def export(session: OpenSession, places: Places) -> Iterator[bytes]:
    replay = shareable(session, places)
    for block in _heading(replay, session):
        yield f"{block}\n\n".encode()
    for step in replay.fill(replay.steps):
        # A subagent's steps are quoted, one level for each level of nesting.
        margin = "> " * min(step.depth, _MAX_DEPTH)
        for block in _step(replay, step):
            yield "".join(f"{margin}{line}\n" for line in (*block.split("\n"), "")).encode()


def _fence(text: str, language: str = "text") -> str:
    text = visible(text).rstrip()
    return f"{ticks_around(text, 3)}{language}\n{text}\n{ticks_around(text, 3)}"


def _prose(text: str) -> str:
    """A quotation, which also ends any fence that the text leaves open."""
    text = visible(text).strip()
    return _fence(text) if _ACTIVE.search(text) else "\n".join(f"> {line}" for line in text.split("\n"))


def _heading(replay: Replay, session: OpenSession) -> Iterator[str]:
    facts = replay.facts
    yield f"# {as_code(facts['title'] or 'Untitled session')}"
    rows = {"Session": "session_id", "Client": "client", "Project": "project", "From": "started_at", "To": "ended_at"}
    yield "\n".join(f"- {label}: {as_code(facts[column])}" for label, column in rows.items() if facts[column])
    prompts, calls = count_of(facts["human_prompts"], "prompt"), count_of(facts["tool_calls"], "call")
    yield f"{prompts} and {calls} ({facts['failed_calls']} failed, {facts['denied_calls']} denied)."
    if facts["erased"]:
        yield "This session's text was erased. Its steps and outcomes remain."
    if session.check.verdict == "anchored":
        yield "The session was verified against this checkpoint when it was exported. This file is only a view of it."
        yield _fence(session.check.checkpoint or "")
    else:
        yield "No trusted checkpoint covers this session."


def _step(replay: Replay, step: TimelineStep) -> Iterator[str]:
    flags = [*(mark.label for mark in replay.marks.get(step.anchor, ())), *wording.provenance(step)]
    tail = "".join(f" · {as_code(part)}" for part in (step.timestamp, *flags) if part)
    if step.intent in ("tool_call", "tool_result"):
        yield from _call(replay, step, tail)
    elif step.intent == "agent":
        yield f"**Subagent** {as_code(step.text or step.agent_id)}"
    else:
        yield f"## Prompt {step.turn}{tail}" if step.intent in PROMPTS else f"**{wording.label(step)}**{tail}"
        if step.text:
            text = replay.whole(step.event_id) or step.text
            is_said = step.intent in ("prompt", "message", "reasoning", "agent_task")
            yield _prose(text) if is_said else _fence(_excerpt(text, step.size))
        elif step.size:
            yield "*Its text was erased or not kept.*"


def _excerpt(text: str, size: int | None) -> str:
    is_cut = len(text) > _OUTPUT_CHARACTERS or (size or 0) > 2 * len(text)
    return f"{text[:_OUTPUT_CHARACTERS]}\n… {size or len(text):,} characters in all" if is_cut else text


def _call(replay: Replay, step: TimelineStep, tail: str) -> Iterator[str]:
    ending, is_call = wording.ending(step), step.intent == "tool_call"
    yield f"**{'Call' if is_call else 'Result'}** {as_code(step.tool)} · **{ending.words}**{tail}"
    basis = f" Basis: {as_code(step.basis)}" if step.basis else ""
    yield " ".join(filter(None, (ending.caveat, wording.authority(step, as_code)))) + basis
    if step.text is None:
        yield "*Its text was erased or not kept.*"
    shown = call_input(step, (replay.whole(step.input_event_id) or step.text) if is_call else None)
    if step.requested_input:
        yield f"The model asked for {as_code(wording.step_summary(step, step.requested_input))}. This ran instead:"
    if shown.command:
        yield _fence(shown.command, shown.language)
    for diff in shown.diffs:
        lines = (_SIGNS.get(line.sign, line.sign) + line.text for line in diff.lines)
        yield _fence("\n".join([f"# {diff.action}: {diff.path}", *lines]), "diff")
    if named := [*shown.checklist, *shown.fields.items()]:
        yield _fence("\n".join(f"{name}: {value}" for name, value in named))
    result_id, preview = (step.result_event_id, step.output) if is_call else (step.event_id, step.text)
    if output := replay.whole(result_id) or preview:
        yield "Output:"
        yield _fence(_excerpt(output, step.output_size if is_call else step.size))
