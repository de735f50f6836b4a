"""A call in a few words: what it was asked to do, how it ended, and who decided."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.records import Json, as_arguments, as_json, objects, string
from jcr_ledger.clients.tool_names import SHELL_TOOLS
from jcr_ledger.effects.patches import files
from jcr_ledger.effects.paths import base_name
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.timeline import Step

OUTCOME_WORDS = {
    "ok": "ok",
    "error": "failed",
    "denied": "denied",
    "interrupted": "interrupted",
    "no_result": "no result",
}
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
CLIENT_NAMES = {"claude-code": "Claude Code", "codex": "Codex", "mcp": "MCP", "jep": "JEP"}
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

# The fields that best say what a call is for, best first.
_TELLING = (
    "file_path", "notebook_path", "pattern", "url", "query", "path", "description", "subject", "skill",
    "task_name", "sql", "message", "prompt", "input", "preview",
)  # fmt: skip
_SCRIPT_CALL = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\]){1,400}+)|\btools\.(?!exec_command)(\w+)\(""")
_LONG_CD = re.compile(r"^cd [\w~./\[\]-]{24,}/([\w.-]+)/? && ")
# In a session's title the lines are already joined, so the next heading ends it too.
_HEADING = re.compile(r"#{1,6} (\S.*?)(?: #{1,6} |$)", re.MULTILINE)
_WRAPPING = re.compile(r"<(task-id|tool-use-id|output-file)>[^<]*</\1>|</?[a-z_-]+>|\*\*")
# The calls in a script that Codex records when they run, and leaves out when they are refused.
_RECORDED_CALL = re.compile(r"\btools\.(?:exec_command|shell_command|shell|apply_patch|mcp__\w+)\(")


class Ending(NamedTuple):
    """`tone` is an outcome, or `unrecorded` where the call returned but what it did is not on record."""

    tone: str
    words: str
    caveat: str | None = None


def ending(call: Step) -> Ending:
    """How a call ended. That a script ran to its end says nothing of the commands inside it."""
    outcome = call.outcome if call.outcome in OUTCOME_WORDS else "no_result"
    if call.still_running:
        return Ending("no_result", "started", "It went on in the background, and its end is not on record.")
    if call.tool != "exec" or call.intent != "tool_call" or call.mcp_server:
        return Ending(outcome, OUTCOME_WORDS[outcome])
    named, recorded = len(_RECORDED_CALL.findall(call.text or "")), call.inner_calls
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


def authority(call: Step, quote: Callable[[str], str] = str) -> str:
    """Who decided, as a sentence."""
    verb = "Refused" if call.outcome == "denied" else "Allowed"
    asked = "Approval was asked. " if call.approval_asked else ""
    if not (decider := _DECIDERS_IN_FULL.get(call.decided_by or "")):
        mode = f" The permission mode was {quote(call.permission_mode)}." if call.permission_mode else ""
        return f"{asked}The transcript does not say who decided.{mode}"
    mode = f" ({quote(call.permission_mode)})" if call.decided_by == "mode" and call.permission_mode else ""
    return f"{asked}{verb} by {decider}{mode}."


def certainty(call: Step) -> str:
    if call.decided_by in (None, "unknown"):
        return "unknown"
    return "inferred" if (call.basis or "").startswith("inferred") else "recorded"


def speaker(step: Step) -> str | None:
    """The label of a step that is shown as a message."""
    return "Human" if step.intent == "notice" and step.actor == "human" else _SPEAKERS.get(step.intent)


def label(step: Step) -> str:
    """What to call a step of any kind."""
    return step.tool or speaker(step) or step.intent.replace("_", " ").capitalize()


def provenance(step: Step) -> list[str]:
    """How a step stands to the transcript, if it is not simply in it."""
    flags = {
        "copied": step.copied_from,
        "gone from the source": step.removed,
        "as rewritten": step.revises,
        "input changed": step.was_changed,
        "seen only by a hook": step.hook_only,
    }
    return [flag for flag, is_set in flags.items() if is_set]


def tool_name(tool: str | None, server: str | None) -> str:
    """A tool's own name, without that of its MCP server."""
    return (tool or "Result").rpartition("__")[2] if server else tool or "Result"


def tool_label(tool: str) -> str:
    """`mcp__db__query` as `db/query`."""
    server, _, name = tool.removeprefix("mcp__").rpartition("__")
    return f"{server}/{name}" if server and tool.startswith("mcp__") else tool


def outcome_words(outcome: str | None) -> str:
    return OUTCOME_WORDS.get(outcome or "", outcome or "")


def call_summary(tool: str | None, input_json: str | None, project: str | None = None) -> str:
    """One line for a call. Paths inside the project are made relative."""
    if input_json is None:
        return ""
    # Two commands on two lines must not read as one.
    lines = _summary(tool or "", as_arguments(input_json))[:2000].split("\n")
    summary = " \N{RETURN SYMBOL} ".join(filter(None, (" ".join(line.split()) for line in lines)))
    return summary if tool in SHELL_TOOLS or tool == "exec" else relative(summary, project)


def result_summary(result: Step) -> str:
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


def _summary(tool: str, arguments: Json) -> str:
    if tool in SHELL_TOOLS and (command := command_of(arguments)):
        return command
    if tool == "apply_patch":
        changes = arguments.get("changes")
        listed = list(changes) if isinstance(changes, dict) else [string(each.get("path")) for each in objects(changes)]
        if paths := listed or [each.path for each in files(string(arguments.get("input")))]:
            return ", ".join(paths)
    if tool == "exec" and (inner := _SCRIPT_CALL.findall(string(arguments.get("input"))[:20_000])):
        return "; ".join(
            name or re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], command) for _, command, name in inner
        )
    if todos := objects(arguments.get("todos") or arguments.get("plan")):
        return f"{sum(todo.get('status') == 'completed' for todo in todos)} of {len(todos)} done"
    if questions := objects(arguments.get("questions")):
        return string(questions[0].get("question"))
    telling = next((value for field in _TELLING if (value := string(arguments.get(field)))), None)
    named = (f"{name}: {string(value) or as_json(value)}" for name, value in arguments.items())
    return telling or ", ".join(named)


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
