"""Looking backwards: from a call to its prompt, and at secrets."""

import sqlite3

from jcr_ledger.clients.inputs import reason_of
from jcr_ledger.clients.records import as_arguments
from jcr_ledger.errors import InputError
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.wording import call_summary
from jcr_ledger.store.queries import Record, records
from jcr_ledger.store.readings import current_event_id

MAX_TRAIL = 200
_RISKS = "SELECT risk, min(severity) AS severity FROM risky_actions WHERE seq = :seq GROUP BY risk ORDER BY 2, 1"


class UnknownCallError(InputError):
    """No call has that id."""


def find_call(db: sqlite3.Connection, name: str, session_id: str | None) -> tuple[str, str]:
    """The session and event of the call that an id, the start of one, or an event id names."""
    sql = """
        SELECT e.session_id, e.event_id, :name IN (e.call_id, e.event_id) AS is_whole, c.counted
        FROM events e JOIN summary_calls c ON c.seq = e.seq
        WHERE (e.event_id = :name OR substr(e.call_id, 1, length(:name)) = :name)
          AND (:session IS NULL OR e.session_id = :session)
        ORDER BY is_whole DESC, c.counted DESC LIMIT 6
    """
    found = db.execute(sql, {"name": current_event_id(db, name), "session": session_id}).fetchall()
    best = [row for row in found if row[2:] == found[0][2:]]
    if not best:
        raise UnknownCallError(f"No call has the id {name!r}. `audit`, `blame` and `replay --json` show call ids.")
    if len(best) > 1:
        events = ", ".join(row[1] for row in best[:5])
        raise InputError(f"{name!r} names more than one call. Add --session, or give one of these event ids: {events}")
    return best[0][0], best[0][1]


def _step(db: sqlite3.Connection, event_id: str | None) -> Record | None:
    return next(iter(records(db, "SELECT * FROM timeline WHERE event_id = ?", (event_id,))), None)


def _last_words(db: sqlite3.Connection, call: Record) -> Record | None:
    """What the same agent last said or thought before the call, since it was given its task."""
    sql = """
        SELECT intent, text FROM timeline
        WHERE session_id = :session_id AND agent_id IS :agent_id AND source_id = :source_id AND seq < :seq
          AND intent IN ('message', 'reasoning', 'prompt', 'command', 'agent_task')
        ORDER BY seq DESC LIMIT 1
    """
    return next((row for row in records(db, sql, call) if row["intent"] in ("message", "reasoning")), None)


def _call_link(db: sqlite3.Connection, call: Record) -> Record:
    arguments, words = as_arguments(call["text"]), _last_words(db, call)
    shared = ("event_id", "timestamp", "agent_id", "call_id", "tool", "mcp_server", "outcome", "decided_by", "basis")
    return {
        "kind": "call",
        **{column: call[column] for column in (*shared, "permission_mode", "requested_input")},
        "text": call["text"] and call_summary(call["tool"], call["text"], server=call["mcp_server"]),
        "reason": reason_of(arguments),
        "said_before": words and words["text"],
        "risks": records(db, _RISKS, call),
    }


def _agent_link(db: sqlite3.Connection, call: Record) -> Record:
    sql = """
        SELECT (SELECT label FROM agents WHERE session_id = :session_id AND agent_id = :agent_id) AS label, (
          SELECT text FROM timeline WHERE session_id = :session_id AND agent_id = :agent_id AND intent = 'agent_task'
          ORDER BY seq > :seq, seq DESC LIMIT 1
        ) AS text
    """
    return {"kind": "subagent", "agent_id": call["agent_id"], **records(db, sql, call)[0]}


def trail(db: sqlite3.Connection, event_id: str) -> list[Record]:
    """From the request, proposal, plan and prompt, through each subagent and script, to the call."""
    links: list[Record] = []
    call = _step(db, event_id)
    while call and len(links) < MAX_TRAIL:
        links.append(_call_link(db, call))
        parent = _step(db, call["parent_call_event_id"])
        if call["agent_id"] and (parent is None or parent["agent_id"] != call["agent_id"]):
            links.append(_agent_link(db, call))
        call = parent
    return [*(cause._asdict() for cause in Reasons(db).of(event_id)), *reversed(links)]


def sessions_without_text(db: sqlite3.Connection, session_id: str | None) -> int:
    sql = """
        SELECT count(*) FROM sessions
        WHERE session_id = coalesce(?, session_id)
          AND (erased OR session_id IN (SELECT session_id FROM snapshots WHERE policy = 'digest-only'))
    """
    return int(db.execute(sql, (session_id,)).fetchone()[0])
