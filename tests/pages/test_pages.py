"""What the served pages say, and above all what the badge may not."""

import html
import os
import re

import pytest
from transcripts import Claude, Codex


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def badge(response):
    return re.search(r'id="badge" class="badge (\w*)"', response.text)[1]


@pytest.fixture
def session(jcr):
    session = Claude().prompt("Clean up").run("rm old.log", "removed").say("Cleaned.")
    jcr("import", session.write())
    return session


def test_the_badge_is_green_only_for_the_ledger_that_was_verified(site, jcr, session):
    get = site(jcr)
    assert badge(get("/-/ledger")) == ""
    assert badge(get("/-/ledger/verify")) == badge(get("/-/ledger")) == "good"
    jcr("import", session.say("And one more thing.").write())
    assert badge(get("/-/ledger")) == "unsure"
    assert badge(get("/-/ledger/verify")) == "good"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE texts SET text = replace(text, 'rm old', 'ls old')",
        "UPDATE texts SET text = 'kept' WHERE text = 'removed'",
        "UPDATE events SET decided_by = 'rule' WHERE decided_by = 'human'",
    ],
)
def test_a_row_that_fails_its_hash_is_marked_at_once(site, jcr, session, statement):
    get = site(jcr)
    assert badge(get("/-/ledger/verify")) == "good"
    with jcr.tampering() as db:
        db.execute(statement)
    (call,) = jcr.column("SELECT event_id FROM tool_calls")
    timeline = get(f"/-/ledger/session/{session.id}")
    assert timeline.text.count(">fails verification<") == 1
    assert badge(timeline) == badge(get(f"/-/ledger/event/{call}")) == "bad"
    assert badge(get("/-/ledger")) != "good"
    assert "/-/ledger/event/" in get("/-/ledger/verify").text.partition("Events at fault")[2]
    get(f"/-/ledger/session/{session.id}/export", 500)


def test_the_badge_notices_bytes_changed_behind_sqlites_back(site, jcr, session):
    get = site(jcr)
    assert badge(get("/-/ledger/verify")) == "good"
    before = jcr.ledger.stat()
    jcr.ledger.write_bytes(jcr.ledger.read_bytes().replace(b"Cleaned.", b"Crashed."))
    os.utime(jcr.ledger, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert badge(get("/-/ledger")) != "good"
    assert badge(get("/-/ledger/verify")) == "bad"


@pytest.mark.parametrize("damage", ["DROP VIEW sessions", "UPDATE texts SET text = CAST(text AS BLOB)"])
def test_a_ledger_too_damaged_to_draw_still_has_its_verification_page(site, jcr, session, damage):
    with jcr.tampering() as db:
        db.execute(damage)
    get = site(jcr)
    assert "could not be read from the ledger" in get(f"/-/ledger/session/{session.id}", 500).text
    assert "The record was tampered with" in get("/-/ledger/verify").text


def test_removed_steps_stay_in_place_and_the_home_page_says_so(site, jcr, session):
    del session.records[1:3]
    jcr("import", session.write())
    get = site(jcr)
    timeline = text_of(get(f"/-/ledger/session/{session.id}"))
    assert re.search("Human .*Clean up .*rm old.log .*gone from the source .*Cleaned", timeline)
    assert "Rewritten transcripts" in get("/-/ledger").text


def test_an_edited_step_shows_both_as_it_was_and_as_it_is(site, jcr, session):
    session.records[1]["message"]["content"][0]["input"]["command"] = "ls old.log"
    jcr("import", session.write())
    get = site(jcr)
    assert re.search(
        "rm old.log .*gone from the source .*ls old.log .*as rewritten", text_of(get(f"/-/ledger/session/{session.id}"))
    )
    assert "Rewritten transcripts" in get("/-/ledger").text


def test_a_result_that_alone_was_removed_is_marked(site, jcr, session):
    del session.records[2]
    jcr("import", session.write())
    timeline = text_of(site(jcr)(f"/-/ledger/session/{session.id}"))
    assert re.search("rm old.log ok .*result: removed gone from the source .*Cleaned", timeline)
    assert "[gone from the source] result: removed" in jcr("replay", session.id).stdout


def test_a_result_that_alone_was_edited_shows_both_forms(site, jcr, session):
    session.records[2]["message"]["content"][0]["content"] = "nothing happened"
    jcr("import", session.write())
    timeline = text_of(site(jcr)(f"/-/ledger/session/{session.id}"))
    assert re.search("result: removed gone from the source .*result: nothing happened as rewritten .*Cleaned", timeline)


def test_a_rewrite_that_removes_no_step_is_called_out_too(site, jcr, session):
    session.records.insert(0, session.records.pop())
    jcr("import", session.write())
    get = site(jcr)
    assert "no step gone" in get("/-/ledger").text
    assert "though no step vanished" in get(f"/-/ledger/session/{session.id}").text


def test_a_damaged_line_is_not_passed_over_in_silence(site, jcr):
    session = Claude().prompt("Go").run("ls")
    path = session.write()
    path.write_bytes(path.read_bytes() + b'{"type": "assistant", "mess\n')
    jcr("import", path)
    assert "1 line of the transcript could not be read" in site(jcr)(f"/-/ledger/session/{session.id}").text


@pytest.mark.parametrize(("policy", "word"), [("redacted", "erased"), ("digest-only", "not kept")])
def test_absent_text_is_called_what_it_is(site, jcr, policy, word):
    session = Claude().prompt("Clean up").run("rm old.log")
    jcr("import", session.write(), "--evidence-policy", policy)
    if word == "erased":
        jcr("erase", session.id, "--yes")
    get, (call,) = site(jcr), jcr.column("SELECT event_id FROM tool_calls")
    assert f"Bash {word} ok by human" in text_of(get(f"/-/ledger/session/{session.id}"))
    assert f"characters were {word}" in text_of(get(f"/-/ledger/event/{call}"))
    assert "old.log" not in get(f"/-/ledger/session/{session.id}/lineage").text
    assert ("was erased" in text_of(get("/-/ledger/verify"))) == (word == "erased")


def test_the_inspector_has_the_whole_output_and_every_hash(site, jcr):
    output = "".join(f"line {number}\n" for number in range(3000))
    jcr("import", Claude().prompt("Count").run("seq 3000", output).write())
    ((call, result),) = jcr.rows("SELECT event_id, result_event_id FROM tool_calls")
    get = site(jcr)
    page = get(f"/-/ledger/event/{call}").text
    assert output in page
    for hashes in jcr.rows("SELECT event_hash, previous_event_hash FROM events WHERE call_id IS NOT NULL"):
        assert all(each in page for each in hashes)
    assert get(f"/-/ledger/event/{result}/text").text == output
    for event_id in jcr.column("SELECT event_id FROM events"):
        assert event_id in get(f"/-/ledger/event/{event_id}").text


def test_a_link_to_a_result_opens_the_page_that_has_its_call(site, crowded, long_session):
    ((call, result),) = crowded.rows("SELECT event_id, result_event_id FROM tool_calls WHERE input LIKE '%needle%'")
    page = site(crowded)(f"/-/ledger/session/{long_session.id}?at={result}").text
    assert f'data-selected="{call}"' in page and f'id="e-{call}"' in page and "make step-1<" not in page


@pytest.mark.parametrize("query", ["page=0", "page=999", "page=-1", "page=²", "through=x&since=" + "9" * 40, "at=none"])
def test_an_odd_address_still_shows_the_session(site, examples, query):
    assert "rm -rf public/uploads" in site(examples)(f"/-/ledger/session/{examples.incident}?{query}").text


def test_a_session_whose_id_has_awkward_characters(site, jcr):
    session = Codex().prompt("Hello there")
    session.records[0]["payload"]["id"] = "a/b ü?#.json"
    jcr("import", session.write())
    get = site(jcr)
    (link,) = re.findall(r'href="(/-/ledger/session/[^"]+)"', get("/-/ledger").text)
    assert "Hello there" in get(link).text
    assert "No one session" in get("/-/ledger/session/zzz", 404).text


@pytest.mark.parametrize(
    ("query", "count"),
    [("client=codex", 1), ("project=/srv/shop&since=2026-12-15&until=2026-12-16", 2), ("until=2020-01-01", 0)],
)
def test_sessions_are_filtered(site, examples, query, count):
    page = site(examples)(f"/-/ledger?{query}")
    assert page.text.partition('id="sessions"')[2].count('href="/-/ledger/session/') == count
    assert f"{count} of 6 sessions" in text_of(page)


@pytest.mark.parametrize("query", ["since=yesterday", "until=9999-12-31", "since=2026-01-01&tz=../Nowhere"])
def test_a_date_that_is_none_is_refused(site, examples, query):
    assert "is not a day" in site(examples)(f"/-/ledger?{query}", 400).text


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("# Fix the parser\n\n## Context\nIt fails.", "Fix the parser"),
        ("Port #12 to C# and # nothing else", "Port #12 to C# and # nothing else"),
        ("word " * 50, "word " * 21 + "word…"),
    ],
)
def test_a_title_taken_from_a_prompt_is_tidied(site, jcr, prompt, title):
    session = Claude().prompt(prompt)
    jcr("import", session.write())
    assert f"<h1>{title}</h1>" in site(jcr)(f"/-/ledger/session/{session.id}").text


def test_a_refusal_keeps_its_colour_in_the_overview_though_it_is_also_flagged(site, examples):
    (call,) = examples.column("SELECT DISTINCT event_id FROM risky_actions WHERE evidence LIKE '%rsync%'")
    page = site(examples)(f"/-/ledger/session/{examples.incident}").text
    assert re.search(f'<a class="tone-denied"[^>]* data-step="{call}"', page)


def test_hooks_supply_what_really_ran(site, jcr, data):
    jcr("import", data / "recordings" / "claude-06-hooks")
    ((session_id, call),) = jcr.rows("SELECT session_id, event_id FROM tool_calls WHERE requested_input IS NOT NULL")
    get = site(jcr)
    timeline = text_of(get(f"/-/ledger/session/{session_id}"))
    assert "touch rewritten.txt input changed" in timeline and "The model asked for touch pre_rewrite.txt" in timeline
    assert timeline.count("approval asked") == 2
    assert "Input that ran touch rewritten.txt" in text_of(get(f"/-/ledger/event/{call}"))


def test_declared_authority_is_in_the_timeline_and_the_graph(site, jcr, data):
    jcr("import", data / "jep" / "jep-runtime" / "valid.jsonl")
    get, grants = site(jcr), jcr.rows("SELECT session_id, holder, status FROM authority")
    assert grants
    for session_id, holder, status in grants:
        assert f"{holder} {status}" in text_of(get(f"/-/ledger/session/{session_id}/lineage"))
        assert "Granted" in get(f"/-/ledger/session/{session_id}").text


def test_real_calls_to_each_tool_can_be_drawn(site, corpus):
    shortest_for_each_tool = """
        SELECT DISTINCT session_id, min(s.tool_calls) FROM tool_calls c JOIN sessions s USING (session_id)
        WHERE s.tool_calls < 100 GROUP BY s.client, c.tool"""
    get = site(corpus)
    for session_id, calls in corpus.rows(shortest_for_each_tool):
        assert get(f"/-/ledger/session/{session_id}?through=end").text.count('<details class="call">') >= calls
        get(f"/-/ledger/session/{session_id}/lineage")


def test_verify_again_makes_a_new_check(site, jcr, session):
    get = site(jcr)
    first = re.search(r'data-state="anchored (\S+)', get("/-/ledger/verify").text)[1]
    assert f"anchored {first}" in get("/-/ledger/verify").text
    get("/-/ledger/verify?again=1", 302)
    assert re.search(r'data-state="anchored (\S+)', get("/-/ledger/verify").text)[1] > first


def test_a_subagent_whose_transcript_is_missing_is_not_said_to_have_done_nothing(site, jcr):
    session = Claude().prompt("Go")
    session.delegate("a1", "Sweep")
    jcr("import", session.write())
    for tab in ("", "/lineage"):
        assert "transcript not imported" in text_of(site(jcr)(f"/-/ledger/session/{session.id}{tab}")).lower()


def test_an_inferred_decider_is_told_from_a_recorded_one(site, jcr):
    session = Claude().prompt("Go", permissionMode="bypassPermissions").run("make approved")
    jcr("import", session.call("Bash", command="sudo rm -rf /srv/old").result().write())
    get = site(jcr)
    timeline = text_of(get(f"/-/ledger/session/{session.id}"))
    assert "make approved ok by human make" in timeline and "ok by mode inferred" in timeline
    for page in ("", "/file?path=/srv/old", f"/session/{session.id}/audit"):
        assert "by mode inferred" in text_of(get(f"/-/ledger{page}")), page
