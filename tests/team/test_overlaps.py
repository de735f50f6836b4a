"""What is in two ledgers counts once, and no ledger hides what another shows."""

import copy
import json
from datetime import timedelta

import pytest
from histories import fork_of
from teams import reckless, small
from transcripts import START, Codex

from jcr_ledger.places import shipped

LATER = START + timedelta(days=4)
SUMS = """
    SELECT session_id, started_at, human_prompts, tool_calls, output_tokens, round(cost_usd, 9) FROM sessions ORDER BY 1
"""


@pytest.mark.parametrize("text", ["--plain", "--no-text"])
def test_a_fork_in_another_ledger_counts_as_it_does_in_the_same(team, text):
    parent = reckless()
    fork = fork_of(parent, LATER).prompt("Go on").run("touch made.txt")
    team.push("a-fork", fork, text=[text])
    team.push("b-parent", parent)
    assert "Differs" not in team.collect()
    team.lead("import", team.scratch / "a-fork", team.scratch / "b-parent")
    for sql in (SUMS, "SELECT session_id, call_id, copied_from FROM timeline WHERE intent = 'tool_call' ORDER BY 1, 2"):
        assert team.rows(sql) == team.lead.rows(sql)
    ours, expected = team.report("--since", "all"), team.lead.json("report", "--since", "all")
    for key in ("prompts", "tool_calls", "cost_usd", "output_tokens"):
        assert ours["totals"][key] == pytest.approx(expected["totals"][key])
    assert [each["ledger"] for each in ours["incidents"]] == ["b-parent"] * len(expected["incidents"])
    team.collect("--forget", "b-parent", identity=False)
    assert team.rows("SELECT count(*) FROM tool_calls") == [(3,)]


def _thread(name):
    thread = Codex(name).prompt("Clean up")
    tokens = {"input_tokens": 900, "cached_input_tokens": 0, "output_tokens": 70, "total_tokens": 970}
    thread.add("event_msg", type="token_count", info={"total_token_usage": tokens, "last_token_usage": tokens})
    return thread.say("Done")


def test_steps_without_ids_are_known_by_their_place(team):
    """Their keys depend on each ledger's privacy key, and a fork gives them new times."""
    parent = _thread("parent")
    fork = Codex("fork", start=LATER, forked_from_id=parent.id)
    fork.records += [{**each, "timestamp": fork.records[0]["timestamp"]} for each in parent.records]
    fork.prompt("Go on").run("make")
    parent.prompt("Only in the parent")
    team.push("a", fork, shipped("examples") / "transcripts")
    team.push("b", parent)
    team.push("c", parent, shipped("examples") / "transcripts", text=["--no-text"])
    assert "Differs" not in team.collect()
    team.lead("import", team.scratch / "a", team.scratch / "b", shipped("examples") / "transcripts")
    sql = SUMS.replace("started_at, ", "")
    assert team.rows(sql) == team.lead.rows(sql)
    assert (fork.id, 1, 1, 0, None) in team.rows(sql)


def _with(session, old, new):
    changed = copy.deepcopy(session)
    whole = json.dumps(session.records)
    assert old in whole
    changed.records = json.loads(whole.replace(old, new))
    return changed


@pytest.mark.parametrize(
    "forge",
    [
        lambda session: small("reckless"),
        lambda session: _with(session, "git push --force", "git status"),
        lambda session: _with(session, "origin main", "origin master"),
        lambda session: _with(session, "bypassPermissions", "default"),
        lambda session: _with(session, "AWS_ACCESS_KEY_ID=AKIA", "NOTHING="),
        lambda session: _with(session, '"timestamp": "20', '"timestamp": "19'),
    ],
)
def test_a_longer_session_with_the_same_id_hides_nothing(team, forge):
    team.push("victim", session := reckless())
    team.collect()
    before = team.report("--since", "all")
    forged = forge(session)
    for number in range(4):
        forged.prompt(f"More {number}").run("true")
    team.push("forger", forged)
    assert f"Differs    forger, victim: their copies of session {session.id} do not agree" in team.collect()
    after = team.report("--since", "all")
    assert after["differences"] == [{"session_id": session.id, "ledgers": ["forger", "victim"]}]
    for key, field in (("incidents", "evidence"), ("secrets", "name")):
        assert {each[field] for each in before[key]} <= {each[field] for each in after[key]}
    assert team.rows("SELECT session_id FROM sessions ORDER BY 1") == [(session.id,), (f"{session.id} in victim",)]


def test_a_session_that_went_on_apart_on_two_machines_has_each_step_once(team):
    team.push("a", small("both").prompt("Here").run("make a").run("make all"))
    other = small("both")
    other.records += small("elsewhere").records
    team.push("b", _with(other, small("elsewhere").id, other.id))
    team.collect()
    assert team.rows("SELECT ledger, human_prompts, tool_calls FROM sessions ORDER BY 1") == [("a", 2, 3), ("b", 1, 1)]
    assert team.report("--since", "all")["totals"]["tool_calls"] == 4


def test_a_copy_that_stops_inside_a_call_agrees(team):
    short = reckless()
    del short.records[2:]
    team.push("a", short)
    team.push("b", reckless())
    assert "Differs" not in team.collect()
    assert team.rows("SELECT ledger FROM sessions") == [("b",)]


def test_an_erasure_in_one_copy_is_no_difference(team):
    team.push("a", session := reckless())("erase", session.id, "--yes")
    team.push("a")
    team.push("b", session, text=["--no-text"])
    assert "Differs" not in team.collect()
    assert team.rows("SELECT DISTINCT ledger FROM risky_actions") == [("b",)]
