"""`report --team`."""

import shlex
from datetime import timedelta

import pytest
from histories import shop
from teams import Team
from transcripts import START

from jcr_ledger.places import shipped


@pytest.fixture(scope="module")
def split(new_jcr, tmp_path_factory):
    """The same sessions in two ledgers of a team, and in the lead's own."""
    team = Team(new_jcr(), new_jcr, tmp_path_factory.mktemp("split"))
    team.push("examples", shipped("examples") / "transcripts")
    team.push("shop", *shop())
    team.collect()
    team.lead("import", shipped("examples") / "transcripts", team.scratch / "shop")
    return team


def _time(**later):
    return (START + timedelta(**later)).isoformat()


@pytest.mark.parametrize("by", ["day", "model", "client", "repository"])
@pytest.mark.parametrize(
    "options",
    [
        ("--since", "all"),
        ("--since", "all", "--client", "codex"),
        ("--since", "all", "--repository", "storefront"),
        ("--since", _time(seconds=4), "--until", _time(days=1, seconds=6)),
        ("--since", _time(seconds=4), "--until", _time(seconds=9)),
        ("--since", "2001-01-01", "--until", "2001-01-02"),
    ],
)
def test_it_is_the_report_of_one_ledger_with_all_those_sessions(split, by, options):
    ours, expected = split.report("--by", by, *options), split.lead.json("report", "--by", by, *options)
    for key in ("totals", "groups", "unpriced_models", "since", "until"):
        assert ours[key] == expected[key], key
    for key, field in (("incidents", "call_id"), ("secrets", "name")):
        assert [each[field] for each in ours[key]] == [each[field] for each in expected[key]]


def test_each_finding_names_its_ledger_even_without_text(three):
    found = three.report("--since", "all")
    assert [each["ledger"] for each in found["ledgers"]] == sorted(each["ledger"] for each in found["groups"])
    secrets = {each["ledger"]: each for each in found["secrets"]}
    assert secrets["runner"]["placeholder"] is None and secrets["pat@laptop.json"]["name"] == "AWS_ACCESS_KEY_ID"
    assert {each["ledger"] for each in found["incidents"]} == {"desk", "runner", "pat@laptop.json"}


def test_the_command_beside_an_incident_works_and_text_stays_text(three):
    report = ("report", "--team", three.folder, "--since", "all", "--all")
    text = three.lead(*report).stdout
    commands = [shlex.split(line.partition("JCR_HOME=")[2]) for line in text.splitlines() if "jcr-ledger why" in line]
    assert len(commands) > 3 and all(type(three.lead)(home)(*words).stdout for home, _, *words in commands)
    assert "aws-key  (text not kept) · runner" in text and "for “Ship it" in text and "\x1b" not in text
    markdown = three.lead(*report, "--format", "markdown").stdout
    assert "3 ledgers: 3 verified." in markdown and "In `runner`." in markdown and "\x1b" not in markdown
