"""Where each secret was seen, and a person's word that one needs no more attention."""

import sqlite3

from jcr_ledger.errors import InputError, TamperedError
from jcr_ledger.record.vocabulary import DISMISSAL_CHAIN, OWN_READING
from jcr_ledger.replay.wording import call_summary, tool_label
from jcr_ledger.store.proofs import newest_checkpoint, proven_chain
from jcr_ledger.store.queries import ALL_TIME, Period, Record, records
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.pins import Pin

# Why a secret is doubtful, by the view's `doubt`.
DOUBTS = {
    "sample": "a sample value",
    "default": "a common default",
    "weak": "too short or regular",
    "page": "a web page's own token",
    "words": "plain words",
    "test": "in a test",
    "example": "in an example",
    "public": "public",
    "model": "made up by the model",
    "bare": "nothing says what it is",
    "code": "in source code",
    "local": "for a local server",
    "other": "not in a setting",
}


_SEEN = """
    SELECT kind, placeholder, name, confidence, doubt, dismissed_at, session_id, seen_at, seen_in, tool, call_id,
      agent_id, event_id, occurrences,
      (SELECT text FROM texts WHERE seq = (
        SELECT max(seq) FROM snapshots WHERE source_id = s.source_id AND version = s.version
      )) AS file, line,
      (SELECT call.text FROM timeline result JOIN timeline call ON call.event_id = result.parent_event_id
       WHERE result.event_id = s.event_id AND result.intent = 'tool_result') AS input
    FROM secrets s WHERE :session IS NULL OR session_id = :session
    ORDER BY dismissed_at IS NOT NULL, confidence <> 'likely', kind, placeholder, seen_at
"""


def secrets_seen(db: sqlite3.Connection, session_id: str | None, period: Period = ALL_TIME) -> list[Record]:
    """Each secret once for each session that first saw it in the period. The likely ones come first."""
    found = [each for each in records(db, _SEEN, {"session": session_id}) if period.holds(each["seen_at"])]
    for secret in found:
        secret["call"] = call_summary(secret["tool"], secret.pop("input"))[:200] or None
    return found


def is_to_rotate(secret: Record) -> bool:
    return secret["confidence"] == "likely" and not secret["dismissed_at"]


def doubt_about(secret: Record) -> str:
    """Why it is not on the rotation list. Empty if it is."""
    return "dismissed" if secret["dismissed_at"] else DOUBTS.get(secret["doubt"], "")


def where_seen(secret: Record) -> str:
    tool = tool_label(secret["tool"] or "a call")
    return {
        "tool_result": f"the output of {tool}",
        "tool_call": f"the input of {tool}",
        "prompt": "a prompt",
        "command": "a person's command",
        "agent_task": "a subagent's task",
        "message": "a reply",
        "reasoning": "reasoning",
    }.get(secret["seen_in"], "context that the client added")


def placeholder_named(db: sqlite3.Connection, name: str) -> str:
    """The placeholder that was given whole, without its brackets, or as its six digits."""
    sql = """
        SELECT DISTINCT value FROM details
        WHERE kind IN ('secret', 'secret_seen')
          AND (value = '[' || :name || ']' OR substr(value, -8) = ':' || :name || ']')
    """
    found = [value for (value,) in db.execute(sql, {"name": name.strip("[]")})]
    if len(found) > 1:
        raise InputError(f"{name!r} could be {' or '.join(found)}. Give the whole placeholder.")
    if not found:
        raise InputError(f"No secret has the placeholder {name!r}. `jcr-ledger secrets --all` lists them.")
    return str(found[0])


def record_dismissal(writer: Writer, placeholder: str, is_dismissed: bool) -> str:
    """Return the event's id. The last word on a placeholder counts."""
    data = {"placeholder": placeholder, "dismissed": is_dismissed}
    return writer.append_own(DISMISSAL_CHAIN, "dismissal", "human", data).event_id


def fault_in_dismissals(db: sqlite3.Connection, pin: Pin | None) -> TamperedError | None:
    """A forged dismissal would take a secret off the list."""
    if pin and db.execute("SELECT 1 FROM events WHERE session_id = ?", (DISMISSAL_CHAIN,)).fetchone():
        try:
            list(proven_chain(db, newest_checkpoint(db, pin), DISMISSAL_CHAIN, OWN_READING))
        except TamperedError as fault:
            return fault
    return None
