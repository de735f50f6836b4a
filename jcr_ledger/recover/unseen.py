"""The commands that ran while a file was out of sight, and what they may have done to it or shown of it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.effects.found import Effects
from jcr_ledger.effects.paths import base_name, parents
from jcr_ledger.recover.calls import (
    BEGINNING,
    CALL_COLUMNS,
    END,
    LIKENESS_COLUMNS,
    Calls,
    Moment,
    RecordedCall,
    likeness,
)
from jcr_ledger.recover.hashes import PrintedHash, printed_hashes
from jcr_ledger.recover.project_files import ProjectFiles
from jcr_ledger.recover.suspects import MAY_DISCARD, WORTH_PARSING, Suspect, suspect_in
from jcr_ledger.recover.tasks import NAMES_A_RUNNER, Tasks

# Past this many commands that need a closer look, the rest are not looked at and the file is not exact.
MOST_COMMANDS = 600
_MOST_LISTED, _MOST_DIFFS, _MOST_SPANS = 5000, 20, 3

# An MCP tool with such a word in its name may change a file that it is given.
_CHANGING_TOOL = re.compile(r"(?i)write|edit|replace|insert|rename|refactor|format|fix|patch|apply|append|move")

_SESSIONS = """
    SELECT s.session_id FROM summary_sessions s LEFT JOIN texts t ON t.seq = s.project_seq
    WHERE coalesce(s.started_at, '') <= :until AND coalesce(s.ended_at, '~') >= :since
      AND (s.session_id IN (SELECT value FROM json_each(:sessions))
        OR t.text IN (SELECT value FROM json_each(:folders)))
    ORDER BY s.started_at, s.session_id
"""
# An event without a time is given one later.
_IN_SPAN = "s.session_id = :session AND coalesce(e.timestamp BETWEEN :since AND :until, 1)"
_COMMANDS = f"""
    SELECT {CALL_COLUMNS}, {LIKENESS_COLUMNS}
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN summary_calls c ON c.seq = e.seq CROSS JOIN texts t ON t.seq = c.input_seq
    WHERE {_IN_SPAN} AND c.action IN ('shell', 'script') AND c.counted AND c.outcome <> 'denied'
"""
_MCP_CALLS = f"""
    SELECT {CALL_COLUMNS}, {LIKENESS_COLUMNS}
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN summary_calls c ON c.seq = e.seq CROSS JOIN texts t ON t.seq = c.input_seq
    WHERE {_IN_SPAN} AND e.mcp_server IS NOT NULL AND c.action NOT IN ('shell', 'script') AND c.counted
      AND c.outcome NOT IN ('denied', 'error')
"""
# What a person typed into the client to run in its shell. It is recorded behind `! `.
_TYPED = f"""
    SELECT coalesce(e.timestamp, ''), e.seq, e.session_id, e.agent_id, e.event_id, NULL, NULL, 'ok',
      e.timestamp, NULL, 'ok', e.size, t.cwd, t.text
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN texts t ON t.seq = e.seq
    WHERE {_IN_SPAN} AND e.intent = 'command' AND t.text LIKE '! %'
"""
_TYPED_COMMAND = """
    SELECT substr(t.text, 3), coalesce(t.cwd, (SELECT text FROM texts WHERE seq = s.project_seq))
    FROM events e JOIN texts t ON t.seq = e.seq JOIN summary_sessions s ON s.session_id = e.session_id
    WHERE e.seq = ? AND e.intent = 'command'
"""


class _Command(NamedTuple):
    call: RecordedCall
    text: str
    likeness: object


class Unseen:
    """Looks in the sessions that touched the file, and in those that ran meanwhile in a folder above it."""

    def __init__(self, calls: Calls, files: ProjectFiles) -> None:
        self._calls, self._tasks = calls, Tasks(files, self._output_of)
        self._suspect = cache(self._suspect_in)
        # By session: each span of time that has been read, with its commands.
        self._read: defaultdict[str, dict[tuple[str, str], list[_Command]]] = defaultdict(dict)
        self._effects = cache(self._effects_of)

    def between(self, path: str, own: list[RecordedCall], since: Moment, until: Moment) -> Iterator[Suspect]:
        """Oldest first. The file's `own` calls are left out, since its steps account for them."""
        named = {call.seq for call in own}
        commands, is_cut = self._commands_between(path, own, since, until)
        found = [each.call for each in _worth_parsing(commands, path)]
        # A script's commands are calls of their own.
        for call in filter(self._is_no_script, found[:MOST_COMMANDS]):
            if suspect := self._suspect(call, path, call.seq in named):
                yield suspect
        if len(found) > MOST_COMMANDS or is_cut:
            yield Suspect(
                commands[-1].call if commands else own[-1], "too many commands ran afterwards to check them all"
            )

    def first_loss(self, path: str, own: list[RecordedCall], last: RecordedCall, until: Moment) -> RecordedCall | None:
        """The first command after the `last` of its own calls that may have discarded it."""
        named, (commands, _) = {call.seq for call in own}, self._commands_between(path, own, last.moment, until)
        for call, text, _ in _worth_parsing(commands, path)[:MOST_COMMANDS]:
            kept = self._calls.kept(call.seq, False)
            command = (kept.finished.action.command or "") if kept else text
            if call.seq != last.seq and MAY_DISCARD.search(command) and self._is_no_script(call):
                suspect = suspect_in(call, self._effects(call.seq), path, self._top(call.session_id), call.seq in named)
                if suspect and suspect.discards:
                    return call
        return None

    def last_hash(self, path: str, own: list[RecordedCall], since: Moment, until: Moment) -> PrintedHash | None:
        diffs = [each.call for each in self._commands_between(path, own, since, until)[0] if " diff" in each.text]
        for call in diffs[: -_MOST_DIFFS - 1 : -1]:
            output = self._output_of(call)
            if f"{base_name(path)}\n" in output:
                for printed in printed_hashes(call, self._effects(call.seq), output, path):
                    return printed
        return None

    def _suspect_in(self, call: RecordedCall, path: str, is_own: bool) -> Suspect | None:
        kept = self._calls.kept(call.seq, False)
        if kept and kept.finished.action.kind != "shell":
            names_it = not is_own and any(_is_end_of(path, each) for each in kept.finished.arguments.values())
            return Suspect(call, f"the tool `{call.tool}` may have changed it") if names_it else None
        effects, top = self._effects(call.seq), self._top(call.session_id)
        return suspect_in(call, effects, path, top, is_own) or self._tasks.suspect_in(call, effects, path)

    def _output_of(self, call: RecordedCall) -> str:
        return kept.finished.output if (kept := self._calls.kept(call.seq)) else ""

    def _commands_between(
        self, path: str, own: list[RecordedCall], since: Moment, until: Moment
    ) -> tuple[list[_Command], bool]:
        """Without copies. Also returns whether there were too many to list."""
        sessions = json.dumps(list(self._calls.sessions_holding(own)))
        wanted = {"since": since[0], "until": until[0], "sessions": sessions, "folders": json.dumps([*parents(path)])}
        found: list[_Command] = []
        for (session_id,) in self._calls.db.execute(_SESSIONS, wanted).fetchall():
            commands = self._commands(session_id, since[0], until[0])
            found += [each for each in commands if since[0] <= each.call.time <= until[0]]
            if len(found) > _MOST_LISTED:
                break
        originals = [each for each in found if each.call.seq not in self._calls.original_of]
        holders = {each.likeness: each.call.session_id for each in reversed(originals)}
        distinct = [each for each in originals if holders[each.likeness] == each.call.session_id]
        return sorted(each for each in distinct if since <= each.call.moment < until), len(found) > _MOST_LISTED

    def _is_no_script(self, call: RecordedCall) -> bool:
        kept = self._calls.kept(call.seq, False)
        return not (kept and kept.finished.action.script)

    def _top(self, session_id: str) -> str | None:
        sql = "SELECT folder FROM summary_repositories WHERE session_id = ?"
        return next((folder for (folder,) in self._calls.db.execute(sql, (session_id,))), None)

    def _commands(self, session_id: str, since: str, until: str) -> list[_Command]:
        """At least those between the two times. A session that is asked for many spans is read whole."""
        spans = self._read[session_id]
        for (first, last), commands in spans.items():
            if first <= since and until <= last:
                return commands
        span = (since, until) if len(spans) < _MOST_SPANS else (BEGINNING[0], END[0])
        spans[span] = self._commands_of(session_id, *span)
        return spans[span]

    def _commands_of(self, session_id: str, since: str, until: str) -> list[_Command]:
        def found(sql: str) -> list[_Command]:
            rows = self._calls.db.execute(sql, {"session": session_id, "since": since, "until": until})
            width = len(RecordedCall._fields)
            return [_Command(RecordedCall._make(r[:width]), r[-1] or "", likeness(r[1], r[width:])) for r in rows]

        tools = [each for each in found(_MCP_CALLS) if _CHANGING_TOOL.search(each.call.tool or "")]
        return found(_COMMANDS) + found(_TYPED) + tools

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


def _worth_parsing(commands: list[_Command], path: str) -> list[_Command]:
    name = base_name(path)
    return [each for each in commands if name in each.text or _is_worth_parsing(each.text)]


@lru_cache(maxsize=_MOST_LISTED)
def _is_worth_parsing(command: str) -> bool:
    return bool(WORTH_PARSING.search(command) or NAMES_A_RUNNER.search(command))


def _is_end_of(path: str, given: object) -> bool:
    """A tool's path may be relative to a folder that only its server knows."""
    name = given.replace("\\", "/").removeprefix("./").lstrip("/") if isinstance(given, str) else ""
    return bool(name) and f"/{path}".replace("\\", "/").endswith(f"/{name}")
