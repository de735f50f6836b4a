"""Ledgers whose signers made other tables, views or rules than ours, in good faith or not."""

import pytest
from teams import reckless, small

from jcr_ledger.access import reading
from jcr_ledger.derive import schema
from jcr_ledger.effects.risks.kinds import KINDS
from jcr_ledger.store.database import definitions_in


@pytest.fixture
def other_release(monkeypatch):
    """Pushes from a release that has `new` in the place of `old` in its schema."""

    def push(team, old, new, *arguments, **options):
        def changed(script):
            assert old in script
            return definitions_in(script.replace(old, new))

        with monkeypatch.context() as patch:
            patch.setattr(schema, "definitions_in", changed)
            team.push(*arguments, **options)

    return push


RISKS = ["credential_read", "force_push"]
ENDLESS = "CREATE VIEW agents AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n;"


@pytest.mark.parametrize("text", [["--plain"], ["--no-text"]])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("CREATE VIEW agents AS", f"{ENDLESS} CREATE VIEW later AS"),
        ("kind = 'risk'", "0"),
        ("CREATE VIEW agents", "CREATE TABLE summary_later (seq INTEGER PRIMARY KEY); CREATE VIEW agents"),
    ],
    ids=["an endless view", "a view that hides incidents", "another table"],
)
def test_our_own_views_are_used(team, other_release, monkeypatch, old, new, text):
    other_release(team, old, new, "a", reckless(), text=text)
    monkeypatch.setattr(reading, "_upgrade", None)
    team.collect()
    assert [each["risk"] for each in team.report("--since", "all")["incidents"]] == RISKS
    assert team.rows("SELECT count(*) FROM agents") == [(0,)]
    if text == ["--no-text"]:
        sql = "SELECT risk FROM risky_actions WHERE severity = 'high' ORDER BY 1"
        assert [row["risk"] for row in team.copy("a").json("query", sql)] == RISKS


def test_a_ledger_loads_without_a_column_that_our_views_use(team, other_release, monkeypatch):
    monkeypatch.setitem(schema.TEXT_COLUMNS, "summary_repositories", ["folder", "name", "identity", "nearby"])
    other_release(team, "folders_around", "nearby", "a", small("a"))
    team.collect()
    assert team.rows("SELECT tool_calls, repository FROM sessions") == [(1, "/srv/shop")]
    assert team.report("--since", "all")["totals"]["tool_calls"] == 1


def test_each_ledger_keeps_its_owners_prices(team, new_jcr):
    team.machines["a"] = machine = new_jcr()
    machine.places.config.write_text('[prices."claude-sonnet-4-5"]\ninput = 1000000\noutput = 0\n')
    team.push("a", small("a"), text=["--no-text"])
    team.push("b", small("b"))
    team.collect()
    (_, own), (_, listed) = team.rows("SELECT ledger, cost_usd FROM sessions ORDER BY 1")
    assert own == 100 and 0 < listed < 0.01


def test_a_kind_of_risk_that_we_do_not_know_is_shown_as_text(team, monkeypatch):
    team.push("a", reckless())
    team.collect()
    monkeypatch.delitem(KINDS, "force_push")
    report = ("report", "--team", team.folder, "--since", "all")
    assert "  force_push  a · " in team.lead(*report).stdout
    assert "**`force_push`**" in team.lead(*report, "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("limit", "said"), [("copies._INSTRUCTIONS_A_BYTE", "far more work"), ("parquet._MAX_GROWTH", "far larger")]
)
def test_views_that_outgrow_their_ledger_are_given_up(team, monkeypatch, limit, said):
    team.push("b", small("b"))
    team.collect()
    team.push("a", small("a"))
    monkeypatch.setattr("jcr_ledger.team.copies._AT_A_TIME", 10)
    monkeypatch.setattr(f"jcr_ledger.team.{limit}", 0)
    assert said in team.collect(exits=2)
    assert team.rows("SELECT ledger FROM sessions") == [("b",)]
