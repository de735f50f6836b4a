"""How a commit came about: its prompts, the calls that wrote it, their incidents and the cost."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from jcr_ledger.derive.incidents import incidents_of
from jcr_ledger.derive.lost_work import with_recover
from jcr_ledger.git.origins import Origin, Tracer
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.wording import call_summary
from jcr_ledger.store.queries import Record, records

_CALLS = """
    SELECT session_id, agent_id, call_id, event_id, seq, tool, mcp_server, input, outcome, decided_by, basis,
      permission_mode, started_at, prompt_event_id
    FROM tool_calls WHERE seq IN (SELECT value FROM json_each(?)) ORDER BY started_at, seq
"""
_SEVERE = """
    SELECT r.*, c.prompt_event_id FROM risky_actions r JOIN tool_calls c ON c.seq = r.seq
    WHERE r.session_id = ? AND r.severity = 'high' ORDER BY r.seq
"""
_SCRIPTS = "SELECT parent_seq FROM summary_calls WHERE seq IN (SELECT value FROM json_each(?))"
_USAGE = "SELECT timestamp, cost_usd FROM token_usage WHERE session_id = ?"


def described_calls(db: sqlite3.Connection, reasons: Reasons, seqs: Iterable[int]) -> list[Record]:
    """Oldest first."""
    calls = records(db, _CALLS, (json.dumps(list(seqs)),))
    for call in calls:
        causes = reasons.of(call["event_id"])
        call["summary"] = call_summary(call["tool"], call.pop("input"), server=call["mcp_server"])[:200]
        call["prompt"] = next((each.text for each in causes if each.kind == "prompt"), None)
        call["reasons"] = [each._asdict() for each in causes]
    return calls


def story_of(db: sqlite3.Connection, tracer: Tracer, origin: Origin) -> Record:
    files, reasons = _files_by_call(tracer, origin), Reasons(db)
    made = {call.seq for call in origin.makers}
    # A script stands for nothing more than the calls that it made.
    scripts = {seq for (seq,) in db.execute(_SCRIPTS, (json.dumps(list(files)),))}
    calls = described_calls(db, reasons, files.keys() - scripts | made)
    prompts: dict[tuple[str, str | None], Record] = {}
    for call in calls:
        call["files"], call["made_commit"] = sorted(files.get(call["seq"], ())), call["seq"] in made
        about = {"text": call.pop("prompt"), "reasons": call.pop("reasons")}
        key = call["session_id"], call["prompt_event_id"]
        prompts.setdefault(key, {"session_id": key[0], "event_id": key[1], **about})
    severe = [action for session_id in origin.sessions for action in records(db, _SEVERE, (session_id,))]
    own = [each for each in severe if (each["session_id"], each["prompt_event_id"]) in prompts]
    incidents = [each._replace(reason=reasons.line(each.event_id, 150)) for each in incidents_of(own)]
    return {
        **origin.as_json(),
        "prompts": list(prompts.values()),
        "calls": calls,
        "incidents": [with_recover(db, each)._asdict() for each in incidents],
        "other_incidents": [each._asdict() for each in incidents_of(each for each in severe if each not in own)],
        **_costs(db, tracer, origin, calls),
    }


def _files_by_call(tracer: Tracer, origin: Origin) -> dict[int, set[str]]:
    """The calls whose lines are in the commit, and all that the committing session did to its files."""
    files = defaultdict(set)
    names = {change: file.name for file, places in origin.files.items() for each in places for change in each.changes}
    for change in origin.lines:
        files[change.seq].add(names[change])
    for maker in origin.makers:
        since = _commit_before(tracer, maker.session_id, maker.started_at or "")
        for change, name in names.items():
            is_its = change.session_id == maker.session_id and since < change.time <= (maker.started_at or "")
            if is_its:
                files[change.seq].add(name)
    return files


def _commit_before(tracer: Tracer, session_id: str, moment: str) -> str:
    """When the session last made a commit before that moment, or an empty text."""
    own = tracer.commit_calls.recorded.of_session(session_id)
    calls = sorted(own, key=lambda call: call.started_at or "", reverse=True)
    earlier = (call for call in calls if (call.started_at or "") < moment)
    return next((call.started_at or "" for call in earlier if tracer.commit_calls.commits_anything(call)), "")


def _costs(db: sqlite3.Connection, tracer: Tracer, origin: Origin, calls: list[Record]) -> Record:
    """Of the responses from each prompt, or from the commit before if that came later, to the last of its calls."""
    turns = defaultdict(list)
    for call in calls:
        turns[call["session_id"], call["prompt_event_id"]].append(call["started_at"] or "")
    spans = defaultdict(list)
    for (session_id, prompt), times in turns.items():
        (asked,) = db.execute("SELECT max(timestamp) FROM events WHERE event_id = ?", (prompt,)).fetchone()
        spans[session_id].append((max(asked or "", _commit_before(tracer, session_id, min(times))), max(times)))
    own, whole = [], []
    for session_id in origin.sessions:
        for timestamp, cost in db.execute(_USAGE, (session_id,)):
            whole.append(cost)
            if any(start < (timestamp or "") <= end for start, end in spans[session_id]):
                own.append(cost)
    return {"cost_usd": _total(own), "sessions_cost_usd": _total(whole), "responses_without_price": own.count(None)}


def _total(costs: list[float | None]) -> float | None:
    known = [each for each in costs if each is not None]
    return round(sum(known), 6) if known else None
