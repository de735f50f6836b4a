"""The commands that ran while a file was out of sight, and what they may have done to it or shown of it."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.effects.found import Effects
from jcr_ledger.effects.paths import base_name, parents
from jcr_ledger.recover.calls import CALL_COLUMNS, Calls, Moment, RecordedCall
from jcr_ledger.recover.hashes import PrintedHash, printed_hashes
from jcr_ledger.recover.suspects import WORTH_PARSING, Suspect, suspect_in

# Past this many commands that need a closer look, the rest are not looked at and the file is not exact.
MOST_COMMANDS = 600
_MOST_LISTED, _MOST_DIFFS = 5000, 20

_is_worth_parsing = lru_cache(maxsize=_MOST_LISTED)(WORTH_PARSING.search)

_SESSIONS = """
    SELECT s.session_id FROM summary_sessions s LEFT JOIN texts t ON t.seq = s.project_seq
    WHERE coalesce(s.started_at, '') <= :until AND coalesce(s.ended_at, '~') >= :since
      AND (s.session_id IN (SELECT value FROM json_each(:sessions))
        OR t.text IN (SELECT value FROM json_each(:folders)))
    ORDER BY s.started_at
"""
_COMMANDS = f"""
    SELECT {CALL_COLUMNS}, t.text
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN summary_calls c ON c.seq = e.seq CROSS JOIN texts t ON t.seq = c.input_seq
    WHERE s.session_id = ? AND c.action IN ('shell', 'script') AND c.counted AND c.outcome <> 'denied'
"""
# What a person typed into the client to run in its shell. It is recorded behind `! `.
_TYPED = """
    SELECT coalesce(e.timestamp, ''), e.seq, e.session_id, e.agent_id, e.event_id, NULL, NULL, 'ok', t.text
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN texts t ON t.seq = e.seq
    WHERE s.session_id = ? AND e.intent = 'command' AND t.text LIKE '! %'
"""
_TYPED_COMMAND = """
    SELECT substr(t.text, 3), coalesce(t.cwd, (SELECT text FROM texts WHERE seq = s.project_seq))
    FROM events e JOIN texts t ON t.seq = e.seq JOIN summary_sessions s ON s.session_id = e.session_id
    WHERE e.seq = ? AND e.intent = 'command'
"""


class Unseen:
    """Looks in the sessions that touched the file, and in those that ran meanwhile in a folder above it."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._commands = cache(self._commands_of)
        self._effects = cache(self._effects_of)

    def between(self, path: str, own: list[RecordedCall], since: Moment, until: Moment) -> Iterator[Suspect]:
        """Oldest first. The file's `own` calls are left out, since its steps account for them."""
        name, named = base_name(path), {call.seq for call in own}
        commands = self._commands_between(path, own, since, until)
        found = [call for call, text in commands if name in text or _is_worth_parsing(text)]
        # A script's commands are calls of their own.
        for call in filter(self._is_no_script, found[:MOST_COMMANDS]):
            if suspect := suspect_in(
                call, self._effects(call.seq), path, self._top(call.session_id), call.seq in named
            ):
                yield suspect
        if len(found) > MOST_COMMANDS or len(commands) > _MOST_LISTED:
            yield Suspect(commands[-1][0], "too many commands ran afterwards to check them all")

    def last_hash(self, path: str, own: list[RecordedCall], since: Moment, until: Moment) -> PrintedHash | None:
        diffs = [call for call, text in self._commands_between(path, own, since, until) if " diff" in text]
        for call in diffs[: -_MOST_DIFFS - 1 : -1]:
            output = kept.finished.output if (kept := self._calls.kept(call.seq)) else ""
            if f"{base_name(path)}\n" in output:
                for printed in printed_hashes(call, self._effects(call.seq), output, path):
                    return printed
        return None

    def _commands_between(
        self, path: str, own: list[RecordedCall], since: Moment, until: Moment
    ) -> list[tuple[RecordedCall, str]]:
        sessions = json.dumps(list({call.session_id for call in own}))
        wanted = {"since": since[0], "until": until[0], "sessions": sessions, "folders": json.dumps([*parents(path)])}
        found: list[tuple[RecordedCall, str]] = []
        for (session_id,) in self._calls.db.execute(_SESSIONS, wanted).fetchall():
            found += [each for each in self._commands(session_id) if since <= each[0].moment < until]
            if len(found) > _MOST_LISTED:
                break
        return sorted(found)

    def _is_no_script(self, call: RecordedCall) -> bool:
        kept = self._calls.kept(call.seq, False)
        return not (kept and kept.finished.action.script)

    def _top(self, session_id: str) -> str | None:
        sql = "SELECT folder FROM summary_repositories WHERE session_id = ?"
        return next((folder for (folder,) in self._calls.db.execute(sql, (session_id,))), None)

    def _commands_of(self, session_id: str) -> list[tuple[RecordedCall, str]]:
        rows = (row for sql in (_COMMANDS, _TYPED) for row in self._calls.db.execute(sql, (session_id,)))
        return [(RecordedCall._make(call), text or "") for *call, text in rows]

    def _effects_of(self, seq: int) -> Effects:
        """Of a command, or of those in a script one after another."""
        if not (kept := self._calls.kept(seq, False)):
            command, cwd = self._calls.db.execute(_TYPED_COMMAND, (seq,)).fetchone() or ("", None)
            return effects_of(Action("shell", command, "posix"), cwd)
        action = kept.finished.action
        if not action.script:
            return effects_of(action, kept.cwd)
        each = [effects_of(kept.client.classify(*call), kept.cwd) for call in action.script.calls()]
        return Effects([use for one in each for use in one.changes], runs=[run for one in each for run in one.runs])
