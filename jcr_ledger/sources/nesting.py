"""The session of a subagent's subagent, whose file may name its parent and not the session that both belong to.

If that parent turns out to be a subagent, in this import or in the ledger, the file joins the parent's session.
One that was imported before this could be known is imported again there. What it left behind then counts as a copy.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from jcr_ledger.record.vocabulary import ERASURE_CHAIN

if TYPE_CHECKING:  # Every import asks for strays, and most load no reader.
    from jcr_ledger.sources.identity import Source

_NESTED_SESSIONS = "SELECT session_id FROM summary_sessions WHERE session_id IN (SELECT agent_id FROM summary_agents)"


class Nesting:
    def __init__(self, db: sqlite3.Connection, arriving: Iterable[Source] = ()) -> None:
        self._db = db
        self._arriving = {each.identity.agent: each.identity.session for each in arriving}

    @cached_property
    def _agents(self) -> dict[str, list[str]]:
        """The sessions that know of each subagent. A fork knows of its origin's."""
        sessions: dict[str, list[str]] = {}
        for session, agent in self._db.execute("SELECT session_id, agent_id FROM summary_agents ORDER BY 1"):
            sessions.setdefault(agent, []).append(session)
        return sessions

    def _holds(self, session: str, agent: str) -> bool:
        sql = "SELECT 1 FROM snapshots WHERE session_id = ? AND agent_id = ?"
        return self._db.execute(sql, (session, agent)).fetchone() is not None

    def _above(self, agent: str) -> str | None:
        holders = (session for session in self._agents.get(agent, ()) if self._holds(session, agent))
        return self._arriving.get(agent) or next(holders, None)

    def session_of(self, named: str, agent: str) -> str:
        """Where the file of a subagent belongs, which says that it is `named`'s."""
        path = [named]
        while (above := self._above(path[-1])) and above not in path:
            path.append(above)
        home = next((session for session in reversed(path[1:]) if self._holds(session, agent)), named)
        # Importing it anew elsewhere would bring back what was erased.
        return home if home != path[-1] and self._has_erasures(home) else path[-1]

    def _has_erasures(self, session: str) -> bool:
        sql = "SELECT 1 FROM events WHERE session_id = ?"
        return self._db.execute(sql, (f"{ERASURE_CHAIN}:{session}",)).fetchone() is not None

    def joined(self, source: Source) -> Source:
        identity = source.identity
        if identity.agent is None or source.known_id:
            return source
        return replace(source, identity=identity._replace(session=self.session_of(identity.session, identity.agent)))

    def has_left(self, session: str, agent: str | None) -> bool:
        """Whether a subagent's source was imported again, into the session that it belongs to."""
        return agent is not None and (home := self.session_of(session, agent)) != session and self._holds(home, agent)

    def strays(self, policy: str) -> Iterator[str]:
        """The recorded paths of the files that have yet to join their session, if they were kept under this policy."""
        sql = "SELECT DISTINCT agent_id, path FROM versions WHERE session_id = ? AND policy = ?"
        for (session,) in self._db.execute(_NESTED_SESSIONS).fetchall():
            for agent, path in self._db.execute(sql, (session, policy)).fetchall():
                if agent and path and not self._holds(self.session_of(session, agent), agent):
                    yield path
