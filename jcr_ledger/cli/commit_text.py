"""What the commands that trace commits share."""

import sqlite3

from jcr_ledger.audit.policy import local_spelling
from jcr_ledger.cli.terminal import note
from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.origins import Tracer
from jcr_ledger.git.repository import Repository
from jcr_ledger.places import Places


def tracer_of(db: sqlite3.Connection, repository: Repository, places: Places) -> Tracer:
    return Tracer(repository, Checkouts(db, repository, local_spelling(places).redact))


def note_if_shallow(repository: Repository) -> None:
    if repository.is_shallow:
        note(
            "This is a shallow clone: older commits are missing, and so is what the oldest one here changed. "
            "`git fetch --unshallow` gets them."
        )
