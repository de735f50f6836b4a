"""What import-linter, which holds the order of the packages, cannot see."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCES = [*(ROOT / "jcr_ledger").rglob("*.py"), *(ROOT / "datasette_plugins").rglob("*.py")]


def test_only_the_command_line_prints_or_exits():
    speaks = re.compile(r"\bprint\(|\bimport click\b|\bsys\.exit\(|raise SystemExit")
    assert not [path for path in SOURCES if path.parent.name != "cli" and speaks.search(path.read_text("utf-8"))]
