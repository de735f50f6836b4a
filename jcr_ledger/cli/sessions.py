"""Opening what a SESSION argument names: a session in the ledger, or a transcript, which is read but not stored."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from jcr_ledger.access.reading import reading
from jcr_ledger.cli.terminal import note, refuse
from jcr_ledger.errors import InputError
from jcr_ledger.places import Places
from jcr_ledger.store.queries import find_session
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.verify.session import OpenSession, verify_session

if TYPE_CHECKING:
    from jcr_ledger.versions.states import State


@contextmanager
def open_session(places: Places, name: str) -> Iterator[OpenSession]:
    if name == "-" or (name != "last" and Path(name).exists() and not Path(name).is_dir()):
        with closing(read_transcript(places, name)) as db:
            session_id = find_session(db, "last")
            yield OpenSession(db, session_id, verify_session(db, None, session_id))
        return
    if Path(name).name != name or name.endswith(".jsonl"):
        raise InputError(f"{name}: no such file. Name a transcript, or a session that `jcr-ledger list` shows.")
    pin = read_pin(places)
    with reading(places.ledger) as db:
        session_id = find_session(db, name)
        yield OpenSession(db, session_id, verify_session(db, pin, session_id))


def refuse_if_broken(session: OpenSession) -> None:
    if finding := session.check.finding:
        refuse(f"Session {session.id} is broken, so nothing was written: {finding.detail}. Run `jcr-ledger verify`.")


def split_version(places: Places, name: str) -> tuple[str, str | None]:
    """The session and version that `SESSION@N` or a fingerprint names. Anything else is a session."""
    from jcr_ledger.versions.states import session_with

    if Path(name).is_file():
        return name, None
    if match := re.fullmatch(r"(.+)@([0-9a-f]+)", name):
        return match[1], match[2]
    if re.fullmatch(r"[0-9a-f]{10,32}", name):
        with reading(places.ledger) as db:
            if session_id := session_with(db, name):
                return session_id, name
    return name, None


@contextmanager
def open_version(places: Places, name: str) -> Iterator["State"]:
    from jcr_ledger.versions.states import pick, states_of

    session, version = split_version(places, name)
    with open_session(places, session) as opened:
        yield pick(states_of(opened), version)


def read_transcript(places: Places, *names: str) -> sqlite3.Connection:
    from jcr_ledger.access.writing import in_memory
    from jcr_ledger.importer.run import Importer
    from jcr_ledger.jep.importing import EvidenceFiles
    from jcr_ledger.privacy.policy import Privacy
    from jcr_ledger.sources.discovery import discover
    from jcr_ledger.sources.settings import load_privacy

    writer = in_memory(places)
    report = Importer(writer, Privacy(patterns=load_privacy(places.config).patterns)).run(
        discover(names), others=EvidenceFiles()
    )
    if report.errors or report.refused:
        raise InputError("\n".join(report.errors + report.refused))
    if not writer.db.execute("SELECT 1 FROM sessions").fetchone():
        raise InputError(
            f"{', '.join(names)}: there are no steps in it. Name a transcript that has a prompt or a call."
        )
    for path, line, cause in report.damaged:
        note(f"{path}:{line}: {cause}")
    return writer.db
