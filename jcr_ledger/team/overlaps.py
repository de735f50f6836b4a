"""What ledgers share: copies of one session, and the history that a fork repeats. `collect` works it out at its end."""

import shutil
from hashlib import sha256
from pathlib import Path

import msgspec

from jcr_ledger.team.columns import layout, tables
from jcr_ledger.team.folder import Difference, Overlaps, TeamFolder
from jcr_ledger.team.parquet import MADE_FROM, replacing
from jcr_ledger.trust.files import write_private

_SQL = Path(__file__).with_suffix(".sql")
# `repeats` has the steps that count in another ledger, and the last two the rows of their sessions without them.
_KEPT = ("session_copies", "repeats", "sessions", "activity")
_DIFFERENCES = """
    SELECT session_id, list(ledger ORDER BY differs, ledger) FROM session_copies WHERE counted = 1
    GROUP BY 1 HAVING count(*) > 1 ORDER BY 1
"""
_ANY = """
    SELECT count(*) FILTER (shown_as IS DISTINCT FROM session_id) > 0, count(*) FILTER (recounted = 1) > 0
    FROM session_copies
"""


def refresh_overlaps(team: TeamFolder) -> Overlaps:
    """They hold titles and paths, so older ones go even if that fails."""
    folders = {
        name: each for name in (state.ledger for state in team.states()) if (each := team.home(name).tables).is_dir()
    }
    stamps = [(name, (each / MADE_FROM).read_bytes()) for name, each in folders.items()]
    stamp = sha256(repr((layout(), _SQL.read_bytes(), stamps)).encode()).hexdigest()
    is_whole = all((team.shared_tables / f"{name}.parquet").exists() for name in _KEPT)
    if is_whole and (found := team.overlaps()).made_from == stamp:
        return found
    if not folders:
        shutil.rmtree(team.shared_tables, ignore_errors=True)
        return Overlaps()
    with replacing(team.shared_tables) as draft:
        found = Overlaps(stamp, list(folders), *_write(list(folders.values()), draft))
        write_private(draft / "overlaps.json", msgspec.json.encode(found))
    return found


def _write(folders: list[Path], draft: Path) -> tuple[list[Difference], bool, bool]:
    from jcr_ledger.team.database import connected, literal, scan_of

    script = _SQL.read_text()
    with connected() as db:
        for name in (each for each in tables() if f"('{each}')" in script):
            db.execute(f"CREATE VIEW own_{name} AS FROM {scan_of(each / f'{name}.parquet' for each in folders)}")
        db.execute(script)
        for name in _KEPT:
            db.execute(f"COPY {name} TO {literal(draft / f'{name}.parquet')} (FORMAT parquet, USE_TMP_FILE false)")
        ((has_copies, has_repeats),) = db.execute(_ANY).fetchall()
        return [Difference(*row) for row in db.execute(_DIFFERENCES).fetchall()], has_copies, has_repeats
