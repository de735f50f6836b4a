"""Finding the ledger and the sessions that a command is about to change. They must exist already."""

from pathlib import Path
from typing import TYPE_CHECKING

from jcr_ledger.cli.options import (
    find_places,
)
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.store.writer import Writer


def existing_ledger(ledger: Path | None) -> Places:
    """Fails if there is none, where a writer would make one."""
    from jcr_ledger.store.database import open_for_reading

    places = find_places(ledger)
    open_for_reading(places.ledger).close()
    return places


def imported_session(writer: "Writer", name: str) -> str:
    """A transcript stands for the session that was imported from it."""
    from jcr_ledger.sources.identity import identify
    from jcr_ledger.sources.inputs import Input
    from jcr_ledger.sources.nesting import Nesting
    from jcr_ledger.store.queries import find_session

    if name != "last" and Path(name).is_file():
        name = Nesting(writer.db).joined(identify(Input(name, Path(name).resolve()))).identity.session
    return find_session(writer.db, name)
