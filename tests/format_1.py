"""The wide ledger that release 0.1.0 wrote. `format-1/wide/make.py` shows what is in it."""

import json
import shutil
from collections import Counter
from pathlib import Path

WIDE = Path(__file__).parent / "format-1" / "wide"
# Session ids, by what is special about the session.
SESSIONS = json.loads((WIDE / "sessions.json").read_bytes())
# The columns and rows of each view, the user's own `my_refusals` among them.
VIEWS = json.loads((WIDE / "views.json").read_bytes())
ERASED_VALUE = "plum-orchard-7731"


def install_pinned(jcr, folder=WIDE):
    """Make it the live ledger of `jcr`, with its keys and pin."""
    shutil.copytree(folder / "trust", jcr.places.trust)
    for path in [jcr.places.trust, *jcr.places.trust.rglob("*")]:
        path.chmod(0o700 if path.is_dir() else 0o600)
    shutil.copy(folder / "ledger.db", jcr.ledger)
    return jcr


def install_backup(jcr):
    """Make its backup the ledger of `jcr`, unpinned. `ledger.checkpoint` and `ledger.vkey` lie beside it."""
    shutil.copytree(WIDE / "backup", jcr.folder, dirs_exist_ok=True)
    return jcr


def copy_transcripts(folder="transcripts"):
    """What it was imported from, in a subfolder for each evidence policy."""
    return Path(shutil.copytree(WIDE / "transcripts", folder)).absolute()


def released_rows(view):
    return [dict(zip(VIEWS[view]["columns"], row, strict=True)) for row in VIEWS[view]["rows"]]


def assert_views_as_released(jcr):
    """Every fact that 0.1.0 showed is shown still, and no other in its columns.

    Opinions may improve: a decider that was unknown or inferred, a risk's evidence, and further risks. And
    0.1.0 dated a fork by the history that it had copied.
    """
    inferred = {row["event_id"] for row in released_rows("timeline") if (row["basis"] or "").startswith("inferred:")}
    for view in VIEWS:
        then = released_rows(view)
        now = jcr.json("query", f"SELECT {', '.join(VIEWS[view]['columns'])} FROM {view}")
        undecided = inferred | {row["event_id"] for row in then if row.get("decided_by") == "unknown"}
        old, new = (Counter(_facts(row, undecided) for row in rows) for rows in (then, now))
        lost = [facts for facts in old - new if not (_is_risk(facts) and facts in new)]
        added = [facts for facts in new - old if not _is_risk(facts)]
        assert not lost and not added, f"{view} lost {list(map(dict, lost))} and gained {list(map(dict, added))}"


def _facts(row, undecided):
    opinions = {"decided_by", "basis"} if row.get("event_id") in undecided else set()
    if row.get("forked_from"):
        opinions |= {"started_at"}
    if _is_risk(row):
        opinions |= {"evidence", "value"}
    return tuple(item for item in row.items() if item[0] not in opinions)


def _is_risk(row):
    row = dict(row)
    return "risk" in row or row.get("kind") == "risk"
