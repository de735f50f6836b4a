"""The demo's two ledgers: the shipped examples, and a copy that someone has tampered with."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from jcr_ledger.access.writing import writing
from jcr_ledger.importer.run import Importer
from jcr_ledger.jep.importing import EvidenceFiles
from jcr_ledger.places import Places, shipped
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.sources.discovery import discover

# What someone with a SQLite shell might do to make the deletion look harmless, and a refusal like an approval.
_COVER_UP = (
    "UPDATE texts SET text = replace(text, 'rm -rf public/uploads', 'rm -rf public/assets')",
    "UPDATE events SET outcome = 'ok' WHERE outcome = 'denied' AND decided_by = 'human'",
)


def make_demo(folder: Path) -> dict[str, Places]:
    """Each has its own keys and pin inside `folder`."""
    honest, tampered = Places.inside(folder / "demo"), Places.inside(folder / "tampered")
    with writing(honest, lambda: None) as writer:
        examples = [str(shipped("examples") / name) for name in ("transcripts", "demo-delegation.jsonl")]
        Importer(writer, Privacy()).run(discover(examples), others=EvidenceFiles(None))
    shutil.copytree(honest.ledger.parent, tampered.ledger.parent)
    with closing(sqlite3.connect(tampered.ledger, isolation_level=None)) as db:
        triggers = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for name, _ in triggers:
            db.execute(f"DROP TRIGGER {name}")
        for statement in _COVER_UP:
            db.execute(statement)
        for _, definition in triggers:
            db.execute(definition)
    return {"ledger": honest, "tampered": tampered}
