"""A session's timeline as lines for a terminal."""

import textwrap
from collections.abc import Iterator
from typing import Any

import click
from rich.cells import cell_len

from jcr_ledger.cli.terminal import clip, local_time, plain
from jcr_ledger.money import session_cost
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.timeline import TimelineStep
from jcr_ledger.replay.wording import NOT_RECORDED, decider_label, ending, provenance, result_summary, step_summary
from jcr_ledger.verify.session import SessionCheck

OUTCOME_COLOURS = {"ok": "green", "error": "red", "denied": "magenta", "interrupted": "yellow", "no_result": "yellow"}
# The label, its colour, and how many lines of text are shown without --full.
_SAID = {
    "prompt": ("Human", "cyan", 8),
    "command": ("Human", "cyan", 2),
    "agent_task": ("Task", "blue", 2),
    "message": ("Agent", "blue", 4),
    "declaration": ("Judged", "blue", 8),
    "grant": ("Granted", "green", 8),
    "attestation": ("Verified", "blue", 8),
    "revocation": ("Ended", "red", 8),
    "reasoning": ("Thinking", None, 0),
    "notice": ("Notice", None, 0),
}
_MARKERS = {
    "mode_change": "permission mode: {}",
    "compaction": "context compacted",
    "interruption": "interrupted",
    "fork": "forked from {}",
}
_CLOCK, _LABEL, _MAX_DEPTH = 10, 10, 12


def replay_lines(
    session: dict[str, Any], steps: list[TimelineStep], reasons: Reasons, check: SessionCheck, full: bool, columns: int
) -> Iterator[str]:
    yield click.style(clip(plain(session["title"] or "Untitled session"), columns), bold=True)
    yield plain(" · ".join(filter(None, (session["session_id"], session["client"], session["project"]))))
    counts = [count_of(session["human_prompts"], "prompt"), count_of(session["tool_calls"], "call")]
    counts += [f"{session[f'{word}_calls']} {word}" for word in ("failed", "denied") if session[f"{word}_calls"]]
    cost = session_cost(session["cost_usd"], session["unpriced_responses"])
    yield " · ".join(filter(None, (", ".join(counts), cost, _verdict(check))))
    if session["erased"]:
        yield click.style("This session's text was erased. Its steps and outcomes remain.", fg="yellow")
    day, hidden = "", 0
    for step in steps:
        lines = list(_step_lines(step, session["project"], full, columns - _CLOCK - 2 * min(step.depth, _MAX_DEPTH)))
        hidden += step.intent in _SAID and not lines
        if not lines:
            continue
        for cause in reversed(reasons.behind(step.event_id)) if step.intent == "prompt" else ():
            said = _wrapped(
                f"{cause.label}: {cause.gist or 'erased or not kept'}",
                columns - _CLOCK - _LABEL,
                None if full else 1 + (cause.kind == "proposal"),
            )
            lines += [" " * _LABEL + click.style(line, fg="cyan", dim=True) for line in said]
        if (date := local_time(step.timestamp, "%A %Y-%m-%d (%Z)")) and date != day and not step.depth:
            yield ""
            yield click.style(date, underline=True)
            day = date
        elif step.intent in ("prompt", "command"):
            yield ""
        clock, rail = local_time(step.timestamp, "%H:%M:%S"), "│ " * min(step.depth, _MAX_DEPTH)
        for line in lines:
            yield click.style(f"{clock:<{_CLOCK}}{rail}", dim=True) + line
            clock = ""
    if hidden:
        yield ""
        yield click.style(
            f"Not shown: {hidden:,} of the agent's thoughts and the client's notices. Add --full.", dim=True
        )


def _verdict(check: SessionCheck) -> str:
    if check.finding:
        return click.style(f"BROKEN: {plain(check.finding.detail)}. Run `jcr-ledger verify`.", fg="red", bold=True)
    return click.style("verified", fg="green") if check.verdict == "anchored" else "not covered by a trusted checkpoint"


def _step_lines(step: TimelineStep, project: str | None, full: bool, columns: int) -> Iterator[str]:
    flags = provenance(step)
    prefix = f"[{', '.join(flags)}] " if flags else ""
    if step.intent in ("tool_call", "tool_result"):
        yield from _call_lines(step, prefix, project, full, columns)
    elif step.intent in _SAID:
        label, colour, limit = _SAID[step.intent]
        if step.intent == "notice" and step.actor == "human":
            label, colour, limit = _SAID["prompt"]
        text = prefix + ("(text erased or not kept)" if step.text is None else step.text)
        for number, line in enumerate(_wrapped(text, columns - _LABEL, None if full else limit)):
            yield (
                click.style(f"{'' if number else label:<{_LABEL}}", fg=colour, bold=bool(colour), dim=not colour) + line
            )
    elif step.intent == "agent":
        absent = "" if step.is_imported else " (transcript not imported)"
        heading = plain(f"Subagent {step.agent_id}{absent}  {step.text or ''}")
        yield click.style(clip(heading, columns).rstrip(), fg="blue", bold=True)
    elif step.intent in _MARKERS:
        yield click.style(f"── {prefix}{_MARKERS[step.intent].format(plain(step.text or 'not kept'))}", dim=True)


def _call_lines(step: TimelineStep, prefix: str, project: str | None, full: bool, columns: int) -> Iterator[str]:
    is_call = step.intent == "tool_call"
    tool = plain(step.tool or "Result")
    if step.mcp_server and step.mcp_server not in tool:
        tool = f"{plain(step.mcp_server)}/{tool}"
    tool = f"{clip(tool, 48):<{_LABEL - 1}} "
    ended, decider = ending(step), plain(decider_label(step.decided_by, step.basis))
    decided = ", ".join(filter(None, (decider, "asked" if step.approval_asked else "")))
    verdict = f"{ended.words:>11}"
    room = max(12, columns - cell_len(tool) - len(verdict) - 22)
    gist = step_summary(step, step.text, project) if is_call else result_summary(step)
    summary = clip(plain(prefix + gist), room)
    yield (
        click.style(tool, bold=True)
        + summary.ljust(room - cell_len(summary) + len(summary))
        + click.style(verdict, fg=OUTCOME_COLOURS.get(ended.tone))
        + click.style(
            f" · {decided}" if decided else "",
            dim=step.decided_by in (None, "unknown", "automatic"),
        )
    )
    if step.is_script:
        for line in _wrapped(ended.caveat or "", columns - _LABEL, 2):
            yield " " * _LABEL + click.style(line, fg="yellow")
    if step.requested_input:
        asked = f"The model asked for: {step_summary(step, step.requested_input, project)}"
        yield " " * _LABEL + click.style(clip(plain(asked), max(20, columns - _LABEL)), fg="yellow")
    output = step.output if is_call else step.text
    basis = "; ".join(filter(None, (NOT_RECORDED if is_call and not decider else "", step.basis)))
    details = [step.text if is_call else None, basis and f"Basis: {basis}", output]
    below = details if full else [output if step.outcome != "ok" else None]
    for text in filter(None, below):
        for line in _wrapped(text if full else " ".join(text.split()), columns - _LABEL, None if full else 1):
            yield " " * _LABEL + click.style(line, dim=True)


def _wrapped(text: str, columns: int, limit: int | None) -> list[str]:
    columns = max(columns, 20)
    paragraphs = plain(text if limit is None else text[: 2 * columns * limit], one_line=False).strip().split("\n")
    blank = [""] if limit is None else []
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, columns) or blank]
    if limit and lines and (len(lines) > limit or len(text) > 2 * columns * limit):
        lines = lines[:limit]
        lines[-1] = clip(f"{lines[-1]} …", columns)
    return lines
