"""Which session a file is part of, and the single document that a session was before 0.39."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.documents import document_source
from jcr_ledger.clients.reader import Identity, digest_of
from jcr_ledger.clients.records import Json, identifier, objects


def is_header(record: Json) -> bool:
    return "projectHash" in record and "sessionId" in record


def identity_of(header: Json, name: str) -> Identity | None:
    """Older releases start a file for each subagent and after each compression, under the session's one id."""
    if not (session := identifier(header.get("sessionId"))):
        return None
    start = digest_of(header.get("startTime"))
    agent = (start if name.startswith("session-") else session) if header.get("kind") == "subagent" else None
    return Identity(session, agent, digest_of(start, "messages" in header))


def saved_session(path: Path) -> Iterable[ItemSource]:
    return document_source(path, "gemini-cli", partial(identity_of, name=path.name), _as_lines)


def _as_lines(document: Json) -> list[Json]:
    """The records that a later release would have written, without the time that changes with every turn."""
    header = {name: value for name, value in document.items() if name not in ("messages", "lastUpdated")}
    return [header, *objects(document.get("messages"))]
