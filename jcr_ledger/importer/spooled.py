"""Moving the spool into the ledger, so that no line is lost, doubled or left behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jcr_ledger.clients.registry import all_formats
from jcr_ledger.importer.report import Report
from jcr_ledger.places import Places
from jcr_ledger.sources import spool
from jcr_ledger.sources.discovery import Candidate
from jcr_ledger.sources.inputs import Input


@contextmanager
def spooled(places: Places, report: Report) -> Iterator[list[Candidate]]:
    """What `hook` and `proxy` have recorded, for the block to import. Each part is then deleted, unless it failed."""
    parts = [each for each in map(_candidate, spool.seal(places.spool)) if each]
    yield parts
    for part in parts:
        if not any(error.startswith(part.input.label) for error in report.errors):
            Path(part.input.label).unlink()


def _candidate(part: spool.Part) -> Candidate | None:
    # Only now, because an import with nothing new should not wait for the readers to load.
    from jcr_ledger.clients.reader import Identity
    from jcr_ledger.sources.identity import Source

    source = Source(part.format, Identity(part.session, None, spool.SEGMENT))
    return Candidate(Input(str(part.path), part.path), source=source) if part.format in all_formats() else None
