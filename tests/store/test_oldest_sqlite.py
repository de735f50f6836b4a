"""The manual promises SQLite 3.26, which RHEL 8 has, and the tests run on a later one."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LATER = re.compile(
    r"\b(?:iif|unixepoch|unhex|octet_length|concat|concat_ws|string_agg|timediff|jsonb\w*)\("
    r"|\b(?:NULLS (?:FIRST|LAST)|RETURNING|MATERIALIZED|DISTINCT FROM|DROP COLUMN|(?:RIGHT|FULL) JOIN|sqlite_schema)\b"
    r"|\bFILTER \(|->>|\) STRICT\b"
)


def test_no_sql_needs_a_later_sqlite():
    sources = [ROOT / "metadata.yml", *ROOT.glob("datasette_plugins/**/*"), *ROOT.glob("jcr_ledger/**/*")]
    # The team's SQL is for DuckDB and Spark.
    texts = {
        path: path.read_text("utf-8")
        for path in sources
        if path.suffix in (".py", ".sql", ".yml") and path.parent != ROOT / "jcr_ledger" / "team"
    }
    assert any("CREATE VIEW" in text for text in texts.values())
    assert {path: found for path, text in texts.items() if (found := LATER.findall(text))} == {}
