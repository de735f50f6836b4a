"""A call in a few words: what it was asked to do, how it ended, and who decided."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.inputs import telling_words
from jcr_ledger.clients.mcp_names import bare_name, server_in
from jcr_ledger.clients.records import Json, as_arguments
from jcr_ledger.clients.registry import all_clients, client_named
from jcr_ledger.effects.paths import base_name
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.timeline import TimelineStep

OUTCOME_WORDS = {
    "ok": "ok",
    "error": "failed",
    "denied": "denied",
    "interrupted": "interrupted",
    "no_result": "no result",
}
NOT_RECORDED = "approval not recorded"
DECIDER_WORDS = {
    "human": "human",
    "rule": "rule",
    "mode": "mode",
    "hook": "hook",
    "sandbox": "sandbox",
    "cannot_ask": "nobody to ask",
    "automatic": "automatic",
    "human_or_hook": "human or hook",
    "unknown": "unknown",
}
_DECIDERS_IN_FULL = {
    "human": "a person",
    "rule": "a permission rule",
    "mode": "the permission mode",
    "hook": "a hook",
    "sandbox": "the sandbox",
    "cannot_ask": "the client, which had nobody to ask",
    "automatic": "the client, which did not ask",
    "human_or_hook": "a person or a hook",
}
CLIENT_NAMES = {client.name: client.title for client in all_clients()}
CLIENT_NUMBERS = {name: number for number, name in enumerate(CLIENT_NAMES, 1)}
_SPEAKERS = {
    "prompt": "Human",
    "command": "Human",
    "message": "Agent",
    "agent_task": "Task",
    "declaration": "Judged",
    "grant": "Granted",
    "attestation": "Verified",
    "revocation": "Ended",
}

_LONG_CD = re.compile(r"^cd [\w~./\[\]-]{24,}/([\w.-]+)/? && ")
# In a session's title the lines are already joined, so the next heading ends it too.
_HEADING = re.compile(r"#{1,6} (\S.*?)(?: #{1,6} |$)", re.MULTILINE)
_WRAPPING = re.compile(r"<(task-id|tool-use-id|output-file)>[^<]*</\1>|</?[a-z_-]+>|\*\*")


class Ending(NamedTuple):
    """`tone` is an outcome, or `unrecorded` where the call returned but what it did is not on record."""

    tone: str
    words: str
    caveat: str | None = None


def ending(call: TimelineStep) -> Ending:
    """How a call ended. That a script ran to its end says nothing of the commands inside it."""
    outcome = call.outcome if call.outcome in OUTCOME_WORDS else "no_result"
    if call.still_running:
        return Ending("no_result", "started", "It went on in the background, and its end is not on record.")
    if not call.is_script:
        return Ending(outcome, OUTCOME_WORDS[outcome])
    script = client_named(call.client).classify(call.tool, call.mcp_server, as_arguments(call.text)).script
    named, recorded = script.expected_records() if script else 0, call.inner_calls
    caveat = None
    if recorded is not None and named > recorded:
        caveat = (
            f"{named - recorded} of the {count_of(named, 'call')} in this script left no record, "
            "and may have run, failed or been refused."
        )
    if outcome != "ok":
        return Ending(outcome, OUTCOME_WORDS[outcome], caveat)
    return Ending(
        "unrecorded", "unconfirmed" if caveat or recorded is None or call.text is None else "script ran", caveat
    )


def tone_words(tone: str) -> str:
    return OUTCOME_WORDS.get(tone, "unconfirmed")


def decider_words(decided_by: str | None) -> str:
    return DECIDER_WORDS.get(decided_by or "unknown", decided_by or "")


def decider_label(decided_by: str | None, basis: str | None) -> str:
    """For a call's row. It is empty where nothing shows who decided."""
    if decided_by in (None, "unknown"):
        return ""
    return decider_words(decided_by) + (", inferred" if (basis or "").startswith("inferred") else "")


def authority(call: TimelineStep, quote: Callable[[str], str] = str) -> str:
    """Who decided, as a sentence."""
    verb = "Refused" if call.outcome == "denied" else "Allowed"
    asked = "Approval was asked. " if call.approval_asked else ""
    if not (decider := _DECIDERS_IN_FULL.get(call.decided_by or "")):
        mode = f" The permission mode was {quote(call.permission_mode)}." if call.permission_mode else ""
        return f"{asked}The transcript does not say who decided.{mode}"
    mode = f" ({quote(call.permission_mode)})" if call.decided_by == "mode" and call.permission_mode else ""
    return f"{asked}{verb} by {decider}{mode}."


def certainty(call: TimelineStep) -> str:
    if call.decided_by in (None, "unknown"):
        return "unknown"
    return "inferred" if (call.basis or "").startswith("inferred") else "recorded"


def speaker(step: TimelineStep) -> str | None:
    """The label of a step that is shown as a message."""
    return "Human" if step.intent == "notice" and step.actor == "human" else _SPEAKERS.get(step.intent)


def label(step: TimelineStep) -> str:
    """What to call a step of any kind."""
    return step.tool or speaker(step) or step.intent.replace("_", " ").capitalize()


def provenance(step: TimelineStep) -> list[str]:
    """How a step stands to the transcript, if it is not simply in it."""
    flags = {
        "copied": step.copied_from,
        "gone from the source": step.has_vanished,
        "taken back by the client": step.removed_by == "client",
        "as rewritten": step.revises,
        "input changed": step.was_changed,
        "seen only by a hook": step.hook_only,
    }
    return [flag for flag, is_set in flags.items() if is_set]


def tool_name(tool: str | None, server: str | None) -> str:
    """A tool's own name, without that of its MCP server."""
    return bare_name(tool or "Result") if server else tool or "Result"


def tool_label(tool: str) -> str:
    """A server's tool as `server/tool`."""
    return f"{server}/{bare_name(tool)}" if (server := server_in(tool)) else tool


def outcome_words(outcome: str | None) -> str:
    return OUTCOME_WORDS.get(outcome or "", outcome or "")


def step_summary(call: TimelineStep, input_json: str | None, project: str | None = None) -> str:
    return call_summary(call.tool, input_json, project, call.mcp_server, call.client)


def call_summary(
    tool: str | None,
    input_json: str | None,
    project: str | None = None,
    server: str | None = None,
    client: str | None = None,
) -> str:
    """One line for a call. Paths inside the project are made relative, except in a command."""
    if input_json is None:
        return ""
    arguments = as_arguments(input_json)
    action = client_named(client).classify(tool, server, arguments)
    # Two commands on two lines must not read as one.
    lines = _summary(action, arguments)[:2000].split("\n")
    summary = " \N{RETURN SYMBOL} ".join(filter(None, (" ".join(line.split()) for line in lines)))
    return summary if action.kind in ("shell", "script") else relative(summary, project)


def result_summary(result: TimelineStep) -> str:
    """One line for a result that has a row of its own."""
    if result.removed or result.revises:
        return f"result: {opening(result.text, 300)}"
    return "(its call is not in the transcript)"


def abridged(summary: str) -> str:
    """For a row with little room, where a long folder after `cd` would push the command out of sight."""
    return _LONG_CD.sub(r"cd …/\1 && ", summary)


def relative(text: str, project: str | None) -> str:
    """Text in which the paths that start at the project's folder no longer do."""
    if not project or len(project) < 2 or project not in text:
        return text
    return re.sub(rf"""(?<![^\s"']){re.escape(project)}[\\/](?=[^\s"'])""", "", text)


def _summary(action: Action, arguments: Json) -> str:
    if action.script:
        return action.script.summary() or action.command or ""
    if items := action.checklist:
        return f"{sum(status == 'completed' for status, _ in items)} of {len(items)} done"
    paths = ", ".join(edit.path for edit in action.edits if edit.change not in ("move", "copy"))
    return action.summary or action.command or paths or telling_words(arguments)


def opening(text: str | None, length: int) -> str:
    """The start of a text, on one line."""
    line = " ".join((text or "")[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def headline(text: str | None, length: int) -> str:
    """A prompt on one line. One that opens with a Markdown heading is known by that."""
    heading = _HEADING.match((text or "")[: 4 * length])
    return opening(heading[1] if heading else text, length)


def gist(text: str) -> str:
    """The start of a notice or a thought, without the client's tags and ids."""
    return opening(_WRAPPING.sub(" ", text[:1000]), 200) or opening(text, 200)


def short_id(session_id: str) -> str:
    """A UUID's first group. Another kind of id may open with a word and the time, which many sessions share."""
    return session_id if len(session_id) <= 20 else session_id[: 8 if session_id[8] == "-" else 16]


def folder_name(path: str | None) -> str:
    return base_name(path or "") or path or ""


def seconds_between(start: str | None, end: str | None) -> float:
    try:
        return (datetime.fromisoformat(end or "") - datetime.fromisoformat(start or "")).total_seconds()
    except (TypeError, ValueError):
        return 0


def duration(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
