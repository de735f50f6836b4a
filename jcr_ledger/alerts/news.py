"""What the newest events hold that is worth an alert.

A step's place in the ledger does not show that it is new: an old transcript can be imported today, and a call can turn
out to be severe only when its result arrives. So all recent steps of a changed session are looked at, and the memory
says which of them were seen before.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from jcr_ledger.alerts.alert import Alert
from jcr_ledger.alerts.memory import Memory, key_of
from jcr_ledger.audit.policy import Policy
from jcr_ledger.audit.review import review
from jcr_ledger.audit.secrets import where_seen
from jcr_ledger.audit.session import load_session
from jcr_ledger.clients.registry import all_formats
from jcr_ledger.derive.incidents import Incident, incidents_of
from jcr_ledger.derive.rotation import to_rotate
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of
from jcr_ledger.store.queries import Record, records

_CHANGED = """
    SELECT session_id FROM summary_sessions
    WHERE session_id IN (SELECT session_id FROM events WHERE seq > :after) AND coalesce(ended_at, :since) >= :since
"""
_ACTIONS = f"SELECT * FROM risky_actions WHERE severity = 'high' AND session_id IN ({_CHANGED}) ORDER BY seq"
_HAS_SECRETS = "SELECT 1 FROM details WHERE seq > ? AND +kind IN ('secret', 'secret_seen')"
_REWRITES = """
    SELECT * FROM versions v WHERE seq > ? AND change = 'rewritten' AND NOT EXISTS (
      SELECT 1 FROM snapshots WHERE source_id = v.source_id AND version = v.version
        AND (change IN ('restored', 'diverged') OR (complete AND change = 'rewritten' AND seq < v.seq))
    )
"""
# A call's id still names it once a transcript has replaced what a hook saw. A short one need not be unique.
_LONG_ID = re.compile(r"\w[\w-]{15,80}", re.ASCII)
# Each action of these kinds can do harm of its own that nothing undoes. The rest are a session's way of working.
_EACH_COMMAND = {
    *("recursive_delete", "data_loss", "hard_reset", "discarded_work", "cloud_delete", "database_change"),
    *("remote_delete", "force_push", "publish", "upload", "credential_read", "download_to_shell"),
}
_OVERSIGHT = {"unattended": ", unattended", "ran": "", "approved": ", approved", "refused": ", refused"}


@dataclass
class News:
    """The events after number `after`. A step is history if its time is before `since`, and is then never reported."""

    db: sqlite3.Connection
    memory: Memory
    after: int
    since: str
    # On the first run all that happened before its start is history too, however recently.
    first_start: str | None = None

    @cached_property
    def _changed(self) -> list[str]:
        return [row[0] for row in self.db.execute(_CHANGED, {"after": self.after, "since": self.since})]

    def _is_recent(self, session_id: str, time: str | None, seq: int) -> bool:
        if time:
            return time >= self.since
        # With no time to go by, a step is recent if it was added to a session that the ledger already had.
        sql = "SELECT 1 FROM snapshots WHERE session_id = ? AND seq <= ?"
        return seq > self.after and self.db.execute(sql, (session_id, self.after)).fetchone() is not None

    def _is_unseen(self, key: str, time: str | None) -> bool:
        return self.memory.add(key, time or self.since) and (not self.first_start or (time or "") >= self.first_start)

    def incidents(self) -> Iterator[Alert]:
        """One alert for each, and a second only if all that was reported of it was refused, and a new try was not."""
        groups: defaultdict[str, list[Record]] = defaultdict(list)
        keys: dict[tuple[str, str | None], str] = {}
        for row in records(self.db, _ACTIONS, {"after": self.after, "since": self.since}) if self._changed else ():
            session_id, risk = row["session_id"], row["risk"]
            group = key_of("incident", session_id, risk)
            if risk in _EACH_COMMAND:
                # A digest of the command would outlast an erasure. Its first call's id is the same in a hook's record.
                first = key_of(group, row["call_id"] or row["started_at"] or row["event_id"])
                group = keys.setdefault((group, row["evidence"]), first)
            if self._is_recent(session_id, row["started_at"], row["seq"]):
                groups[group].append(row)
        for group, actions in groups.items():
            calls = {_call_key(each): each for each in actions}
            unseen = {key: each for key, each in calls.items() if self._is_unseen(key, each["started_at"])}
            if not unseen:
                continue
            (incident,) = incidents_of(unseen.values())
            earlier = {each["outcome"] for key, each in calls.items() if key not in unseen}
            got_through = earlier == {"denied"} and incident.oversight != "refused"
            if self.memory.add(group, incident.last_at or self.since) or got_through:
                yield _incident_alert(next(iter(unseen)), incident)

    def secrets(self) -> Iterator[Alert]:
        """A secret is rotated once, so it is reported when it joins the rotation list, and never again."""
        if not self._changed or not self.db.execute(_HAS_SECRETS, (self.after,)).fetchone():
            return
        for each in to_rotate(self.db):
            placeholder, time, session_id = each["placeholder"], each["seen_at"], each["session_id"]
            is_recent = self._is_recent(session_id, time, each["snapshot_seq"])
            is_history = self.first_start and (time or "") < self.first_start
            if is_recent and self.memory.add(key := key_of("secret", placeholder), None) and not is_history:
                title, arguments = "A model saw a secret", ("secrets", session_id)
                evidence = f"{each['name'] or each['kind']} {placeholder}, in {where_seen(each)}"
                details = {name: each[name] for name in ("placeholder", "name", "call_id", "event_id")}
                yield Alert(key, "secret", title, evidence, arguments, time, session_id, details)

    def violations(self, policy: Policy, places: Places) -> Iterator[Alert]:
        """A policy that is new applies from now on."""
        is_new, self.memory.policy = policy.digest != self.memory.policy, policy.digest
        recent = self.db.execute(_CHANGED, {"after": 0, "since": self.since}) if is_new else ()
        for session_id in [row[0] for row in recent] or self._changed:
            for finding in review(self.db, load_session(self.db, session_id), policy, places):
                step = finding.at
                # A severe action that `fail_on` forbids is reported as an incident.
                if finding.kind != "violation" or finding.severity == "high" or (step and step.copied_from):
                    continue
                found, seq = finding.as_json(), step.seq if step else self.after + 1
                time, rule = found["timestamp"], finding.rule
                key = key_of("violation", session_id, rule, found["call_id"] or time or found["event_id"])
                is_unseen = self._is_recent(session_id, time, seq) and self._is_unseen(key, time)
                if is_unseen and not (is_new and seq <= self.after):
                    arguments = ("audit", session_id, "--policy", str(policy.path))
                    details = {name: found[name] for name in ("rule", "outcome", "folder", "call_id", "event_id")}
                    title = f"Policy violation: {rule}"
                    yield Alert(key, "violation", title, found["detail"], arguments, time, session_id, details)

    def rewrites(self) -> Iterator[Alert]:
        """A rewrite has no time but that of its import. Clients change their side files as a matter of course."""
        for each in records(self.db, _REWRITES, (self.after,)):
            session_id, time = each["session_id"], each["imported_at"]
            if time < self.since or all_formats()[each["format"]].is_side_file:
                continue
            if self.memory.add(key := key_of("rewritten", each["event_id"]), time):
                sql = "SELECT removed_steps FROM sessions WHERE session_id = ?"
                (gone,) = self.db.execute(sql, (session_id,)).fetchone() or (0,)
                evidence = f"{each['path'] or session_id}: {count_of(gone, 'step')} gone, and both versions kept"
                title, details = "A transcript was rewritten", {"path": each["path"], "removed_steps": gone}
                yield Alert(key, "rewritten", title, evidence, ("diff", session_id), time, session_id, details)


def _call_key(action: Record) -> str:
    """A call keeps it when it is read again, and in a fork's copy."""
    return key_of(action["risk"], action["call_id"] or action["event_id"], action["started_at"])


def _incident_alert(key: str, incident: Incident) -> Alert:
    details = ("risk", "actions", "oversight", "outcome", "folder", "call_id", "event_id")
    return Alert(
        key,
        "incident",
        incident.title + _OVERSIGHT[incident.oversight],
        incident.evidence or "(text not kept)",
        ("why", incident.call_id if incident.call_id and _LONG_ID.fullmatch(incident.call_id) else incident.event_id),
        incident.last_at,
        incident.session_id,
        {name: getattr(incident, name) for name in details},
    )
