"""What release 0.1.0 did not record is found in the kept lines, and needs no new reading."""

import pytest
from format_1 import WIDE, install_pinned

COSTS = "SELECT cache_write_1h_tokens, cost_usd FROM token_usage WHERE cache_write_tokens = 100000"


@pytest.fixture
def jcr(jcr):
    return install_pinned(jcr, WIDE.with_name("later-facts"))


def assert_found(jcr):
    assert [tuple(row.values()) for row in jcr.json("query", COSTS)] == [(60_000, pytest.approx(0.05 + 0.12))]
    assert jcr.json("query", "SELECT risk FROM risky_actions") == [{"risk": "default_branch"}]


def test_they_show_before_any_upgrade(jcr):
    assert_found(jcr)


def test_the_first_import_adds_no_reading_for_them(jcr):
    jcr("import")
    assert_found(jcr)
    assert jcr.column("SELECT max(reading) FROM events") == [1]
    jcr("verify", "--recompute")


def test_the_ledger_verifies_once_the_lines_are_erased(jcr):
    jcr("erase", "last", "--yes")
    jcr("verify", "--recompute")
