import json
import runpy
import sys
import time
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jep.builders import Declarations, as_text, granted, read, write

from jcr_ledger.declare import LedgerError, RefusedError, Session
from jcr_ledger.jep_format.authority import Authority
from jcr_ledger.jep_format.evidence import check, recognise

EXAMPLE = Path(__file__).parents[2] / "examples" / "declared_delegation.py"
SOON = int(time.time()) + 3600
WIDE = {"actions": ["read", "write"], "resources": ["repo"], "valid_until": SOON}
NARROW = {**WIDE, "actions": ["read"]}
HOLDERS = "SELECT holder, granted_by, status FROM authority ORDER BY seq"


@pytest.fixture(params=[None, "events.jsonl"], ids=["ledger", "file"])
def archive(request):
    return request.param


@pytest.fixture
def session(archive):
    """The owner's grant to the planner, passed on to the reader and from there to grep."""
    session = Session("s", archive=archive)
    session.record("owner", "planner", WIDE)
    session.delegate("planner", "reader", NARROW)
    session.delegate("reader", "grep", NARROW)
    return session


def create(jcr, verb, actor, subject, *more, scope=None, exits=0):
    scope = ["--scope-json", json.dumps(scope)] if scope else []
    return jcr("create-event", "--type", verb, "--actor", actor, "--subject", subject, *scope, *more, exits=exits)


def refusal(action, *arguments, **options):
    with pytest.raises(RefusedError) as raised:
        action(*arguments, **options)
    return raised.value.code


def test_the_example_runs(jcr, runtime, archive, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", *filter(None, [archive])])
    runpy.run_path(str(EXAMPLE))
    output = capsys.readouterr().out
    assert "scope_violation" in output and "terminated_authority" in output and "Valid: True" in output
    assert jcr.json("replay", archive or "last")["termination_state"] == ["agent:reader", "tool:grep"]
    assert not archive or runtime("archive-verify", archive).exit_code == 0


def test_both_programs_can_append_to_one_file(jcr, runtime):
    flags = ["--archive", "events.jsonl", "--session-id", "s"]
    runtime("create-event", "--type", "J", "--actor", "o", "--subject", "p", "--scope-json", json.dumps(WIDE), *flags)
    more = ["--agent-id", "r", "--justification", "cafe\u0301", "--intent-json", '{"budget": 1e-7, "n": 1.0}']
    printed = create(jcr, "D", "p", "r", *flags, *more, "--credential-reference", "jep-ref:mock:p", scope=NARROW).stdout
    assert json.loads(printed) == read("events.jsonl")[1]
    head = json.loads(printed)["event_hash"]
    runtime("create-event", "--type", "T", "--actor", "p", "--subject", "r", "--previous-event-hash", head, *flags)
    create(jcr, "V", "p", "r", *flags)
    assert runtime("archive-verify", "events.jsonl").output == {"errors": [], "valid": True}
    assert jcr.json("verify", "events.jsonl")["events"] == 4

    Path("one.json").write_text(printed, "ascii")
    assert runtime("verify", "one.json").exit_code == 0
    assert jcr.json("verify", "one.json")["not_checked"] == ["chain", "authority"]
    Path("one.json").write_text(printed.replace('"read"', '"root"'), "ascii")
    assert jcr.json("verify", "one.json", exits=1)["failure_codes"] == ["invalid_event_hash"]


def test_what_the_ledger_keeps_is_an_archive_that_jep_runtime_accepts(jcr, runtime):
    create(jcr, "J", "owner", "planner", scope=WIDE)
    create(jcr, "D", "planner", "reader", scope=NARROW)
    jcr("export", "declared", "--format", "transcript", "-o", "kept.jsonl")
    assert len(read("kept.jsonl")) == 2
    assert runtime("archive-verify", "kept.jsonl").exit_code == 0


def test_a_scope_can_only_narrow(session):
    for wider in (WIDE, {**NARROW, "resources": ["bank"]}, {**NARROW, "valid_until": SOON + 1}, {"actions": ["read"]}):
        assert refusal(session.delegate, "reader", "sed", wider) == "scope_violation"
    assert refusal(session.record, "reader", "reader", WIDE) == "scope_violation"
    assert refusal(session.delegate, "stranger", "sed", NARROW) == "delegation_parent_missing"
    assert session.verify().valid


def test_expired_authority_cannot_be_used(session):
    with mock.patch("time.time", return_value=SOON):
        assert refusal(session.delegate, "reader", "sed", NARROW) == "scope_expired"
        assert refusal(session.record, "reader", "reader") == "scope_expired"
        session.attest("planner", "reader", {"result": "late"})


def test_a_termination_cascades_within_its_session(session, archive):
    session.terminate("planner", "reader")
    assert refusal(session.record, "grep", "grep") == "terminated_authority"
    assert refusal(session.delegate, "planner", "grep", NARROW) == "terminated_authority"
    session.attest("grep", "grep", {"result": "ok"})
    session.delegate("planner", "writer", WIDE)
    Session("next", archive=archive).record("grep", "grep")
    assert session.verify().valid


def test_a_delegation_finds_the_grant_that_allows_it(session):
    session.record("reader", "reader", intent={"thought": "a later judgment with no scope"})
    assert len(session.delegate("reader", "cat", NARROW).delegation_chain) == 2


def test_replay_and_the_views_show_who_holds_what(jcr):
    create(jcr, "J", "owner", "planner", scope=WIDE)
    create(jcr, "J", "owner", "clerk", scope={"valid_until": 5})
    create(jcr, "D", "planner", "reader", scope=NARROW)
    create(jcr, "D", "reader", "grep", scope=NARROW)
    create(jcr, "T", "planner", "reader")
    assert "terminated_authority" in create(jcr, "J", "grep", "grep", exits=1).stderr
    assert jcr.rows(HOLDERS) == [
        ("planner", "owner", "held"),
        ("clerk", "owner", "expired"),
        ("reader", "planner", "ended"),
        ("grep", "reader", "ended"),
    ]
    output = jcr("replay", "declared").stdout
    assert "planner delegated to reader: read on repo until" in output
    assert ["grep", "ended", "reader"] in [line.split()[:3] for line in output.splitlines()]
    assert jcr.json("replay", "declared")["authority_lineage"]["planner"]["scope"] == WIDE
    assert ("holder:reader", "holder:grep", "ended") in jcr.rows("SELECT source, target, relation FROM lineage_edges")
    jcr("reread")
    assert len(jcr.rows(HOLDERS)) == 4
    assert "proves nothing" in jcr("verify").stdout


def test_verify_checks_the_rules_again(jcr):
    session = Session("s")
    session.record("owner", "planner", NARROW)
    with mock.patch.object(Authority, "faults", return_value=[]):
        session.delegate("planner", "reader", WIDE)
    report = jcr.json("verify", exits=1)
    assert report["failure_codes"] == ["scope_violation"]
    assert report["tampered_events"] == jcr.column("SELECT event_id FROM timeline WHERE intent = 'grant'")


def test_redaction_and_erasure_raise_no_false_alarm(jcr):
    session, ada, secret = Session("s"), "ada" + "@shop-mail.com", "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    scope = {"actions": ["read"], "resources": ["/home/ada/shop"]}
    assert secret not in session.record("owner", ada, scope, why=f"With {secret}").justification
    session.delegate(ada, "reader", scope, why="Project nightingale")
    assert [holder[:7] for holder, _, _ in jcr.rows(HOLDERS)] == ["[email:", "reader"]
    assert session.verify().valid
    jcr("erase", "--value", "-", "--yes", input="nightingale")
    assert "Too little is kept" in jcr("verify").stdout
    assert "was erased" in create(jcr, "V", "a", "b", "--session-id", "s", exits=2).stderr


def test_writers_at_once_make_one_chain(jcr, archive):
    flags = ["--type", "J", "--actor", "owner", *(["--archive", archive] if archive else [])]
    for process in [jcr.start("create-event", *flags, "--subject", name) for name in "abc"]:
        assert process.communicate()[1] == ""
    assert len(jcr.json("replay", archive or "last")["timeline"]) == 3


def test_nothing_is_appended_to_a_broken_file(jcr):
    path = write("events.jsonl", granted().add("V", "owner", "planner")[1:])
    assert "broken_hash_chain" in create(jcr, "J", "a", "b", "--archive", path, exits=2).stderr
    assert len(read(path)) == 1


@pytest.mark.parametrize(
    ("flags", "cause", "status"),
    [
        (["--scope-json", "{actions}"], "--scope-json", 2),
        (["--scope-json", '{"actions": "read"}'], "list of strings", 2),
        (["--intent-json", '{"n": NaN}'], "finite", 2),
        (["--session-id", " "], "empty", 2),
        (["--profile", "oidc"], "no adapter", 2),
        (["--profile", "oidc", "--credential-reference", "x"], "unknown_profile", 1),
        (["--profile", "ed25519"], "needs a keyring", 2),
        (["--credential-reference", "jep-ref:mock:eve"], "identity_mismatch", 1),
        (["--previous-event-hash", "ab"], "broken_hash_chain", 1),
    ],
)
def test_a_bad_event_is_not_written(jcr, flags, cause, status):
    assert cause in create(jcr, "J", "a", "b", "--archive", "events.jsonl", *flags, exits=status).stderr
    assert not Path("events.jsonl").exists()


def test_an_ed25519_identity_is_bound_to_the_keyring(jcr, archive):
    jcr("keygen", "keys.json", "--kid", "owner")
    jcr("public-keys", "keys.json", "-o", "public.json")
    jcr("keygen", "other.json", "--kid", "owner")
    where = ["--archive", archive] if archive else []
    proven = [*where, "--profile", "ed25519", "--keyring", "keys.json"]
    create(jcr, "J", "owner", "planner", *proven, "--justification", "See /home/ada/notes", scope=WIDE)
    assert "no Ed25519 secret" in create(jcr, "D", "planner", "reader", *proven, scope=NARROW, exits=2).stderr
    assert "unproven_identity" in create(jcr, "D", "planner", "reader", *where, scope=NARROW, exits=1).stderr

    assert not any(
        "identity" in each for each in jcr.json("verify", *where[1:], "--keyring", "public.json")["warnings"]
    )
    assert jcr.json("verify", *where[1:], "--keyring", "other.json", exits=1)["failure_codes"] == ["invalid_credential"]
    if archive:
        assert jcr.json("verify", archive, exits=1)["failure_codes"] == ["missing_keyring"]
    else:
        assert "identity of 1 declared event(s) was not checked" in jcr("verify").stdout


def test_an_adapter_plugs_in_and_fails_closed(jcr, monkeypatch):
    Path("badges-1.dist-info").mkdir()
    Path("badges-1.dist-info/METADATA").write_text("Name: badges\nVersion: 1\n", "ascii")
    points = "[jcr_ledger.identity]\nbadge = badges:Badges\nmock = badges:Badges\nbroken = badges:Missing\n"
    Path("badges-1.dist-info/entry_points.txt").write_text(points, "ascii")
    Path("badges.py").write_text(
        "class Badges:\n"
        "    def __init__(self, keyring): self.people = {'badge:7': 'ada'}\n"
        "    def issue(self, event): return 'badge:7'\n"
        "    def resolve(self, event): return self.people[event.credential_reference]\n",
        "ascii",
    )
    monkeypatch.syspath_prepend(Path.cwd())
    session = Session("s", archive="events.jsonl", profile="badge")
    assert session.record("ada", "planner").credential_reference == "badge:7"
    assert refusal(session.record, "eve", "planner") == "identity_mismatch"
    assert refusal(session.write, "J", "ada", "planner", credential="badge:8") == "identity_lookup_failed"
    assert refusal(Session("t", profile="broken").write, "J", "a", "b", credential="x") == "identity_lookup_failed"
    assert Session("t").record("eve", "planner").credential_reference is None
    jcr("verify", "events.jsonl")
    Path("badges-1.dist-info/entry_points.txt").unlink()
    assert jcr.json("verify", "events.jsonl", exits=1)["failure_codes"] == ["unknown_profile"]


NAMES = st.sampled_from("abcd")
SCOPES = st.fixed_dictionaries(
    {}, optional={"actions": st.lists(st.sampled_from("rw"), max_size=2), "valid_until": st.sampled_from([1003, 2000])}
)
MOVES = st.tuples(st.sampled_from("JDDDTV"), NAMES, NAMES, SCOPES, st.integers(0, 9), st.booleans())


@settings(max_examples=60)
@given(moves=st.lists(MOVES, min_size=1, max_size=6))
def test_any_history_gets_jep_runtimes_verdict(runtime, moves):
    events = Declarations().add("J", "a", "b", {"actions": ["r", "w"]})
    for verb, actor, subject, scope, parent, is_careful in moves:
        parent %= len(events)
        events.add(
            verb, events[parent]["subject"] if is_careful else actor, subject, scope, parent if verb == "D" else None
        )
        theirs = runtime("archive-verify", write("events.jsonl", events)).output
        assert (check(recognise(as_text(events).encode())).verdict == "valid") == theirs["valid"]
        if not theirs["valid"]:
            events.pop()


def test_a_session_notices_what_happened_to_its_file_between_writes(jcr):
    path = Path("events.jsonl")
    session, other = Session("s", archive=path), Session("s", archive=path)
    session.record("owner", "planner", {"actions": ["read"]}).authority_scope["actions"].append("write")
    with pytest.raises(RefusedError, match="scope_violation"):
        session.delegate("planner", "reader", {"actions": ["write"]})
    other.terminate("owner", "planner")
    with pytest.raises(RefusedError, match="terminated_authority"):
        session.delegate("planner", "reader", {"actions": ["read"]})
    path.write_bytes(path.read_bytes().replace(b"read", b"sell"))
    with pytest.raises(LedgerError, match="invalid_event_hash"):
        session.attest("owner", "planner", {})
