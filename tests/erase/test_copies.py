"""Erased lines stay erased, whoever copies or repeats them."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from captures import payload, send
from histories import LEAK, assert_gone, fork_of, leaky, stored_bytes
from transcripts import START, Claude, Codex

ERASURES = [[leaky().id], ["--before", "2026-03-03"]]
LATER = START + timedelta(days=5)


def texts(jcr, session):
    sql = "SELECT text FROM timeline WHERE session_id = ? AND intent = 'prompt' ORDER BY timestamp"
    return jcr.column(sql, session.id)


def last_prompt(session, text):
    flat = text.replace("\n", " ")
    shown = flat if len(flat) <= 200 else flat[:200] + "\N{HORIZONTAL ELLIPSIS}"
    session.records.append({"type": "last-prompt", "lastPrompt": shown, "sessionId": session.id})
    return session


def hook_log(*payloads):
    path = Path("hooks.jsonl")
    path.write_text("".join(json.dumps(each) + "\n" for each in payloads), "utf-8")
    return path


@pytest.mark.parametrize("what", ERASURES)
@pytest.mark.parametrize("policy", ["redacted", "digest-preview"])
@pytest.mark.parametrize("comes", ["before", "after"])
def test_a_fork_loses_its_copy_and_keeps_its_own_steps(jcr, what, policy, comes):
    session = leaky()
    session.records.insert(0, {"type": "ai-title", "aiTitle": f"About {LEAK}", "sessionId": session.id})
    session.add("attachment", attachment={"type": "note", "text": LEAK}).say("Bye")
    fork = last_prompt(fork_of(session, LATER).prompt("Try another way"), f"The door code is {LEAK}")
    jcr("import", session.write(), *([fork.write()] if comes == "before" else []), "--evidence-policy", policy)

    shown = jcr("erase", *what, "--yes").stderr
    jcr("import", fork.write(), "--evidence-policy", policy)
    jcr("import", last_prompt(fork.run("make"), f"The door code is {LEAK}").write(), "--evidence-policy", policy)
    jcr("reread")

    assert (fork.id in shown) == (comes == "before")
    assert_gone(jcr)
    assert texts(jcr, fork) == [None, "Try another way"]
    # The folder is read from the first line, which --before takes as the fork's own.
    project = None if "--before" in what and comes == "before" else "/srv/shop"
    assert jcr.rows("SELECT project, tool_calls FROM sessions WHERE session_id = ?", fork.id) == [(project, 1)]


def test_erasing_a_fork_leaves_its_origin_whole_and_says_so(jcr):
    session = Claude().prompt("The shared start").run("ls")
    fork = fork_of(session, LATER).prompt(f"The door code is {LEAK}")
    jcr("import", session.write(), fork.write())

    assert jcr.json("erase", fork.id, "--yes")["copies_in"] == [session.id]

    assert_gone(jcr)
    second = fork_of(session, LATER, "second").prompt("Again")
    jcr("import", second.write())
    assert texts(jcr, session) == ["The shared start"]
    assert texts(jcr, second) == ["The shared start", "Again"]


@pytest.mark.parametrize("what", ERASURES)
@pytest.mark.parametrize("prompt", [LEAK, f"The code is\n\n{LEAK}, " + "and more " * 50])
def test_bookkeeping_that_repeats_an_erased_prompt_loses_it(jcr, what, prompt):
    session = Claude("leaky").prompt(prompt).say("Noted.")
    jcr("import", session.write())
    jcr("erase", *what, "--yes")
    session._now = LATER

    last_prompt(session, prompt)
    last_prompt(session.say("Still here."), prompt)
    jcr("import", last_prompt(session.prompt("A new question"), "A new question").write())

    assert_gone(jcr)
    assert b'"lastPrompt":"A new question"' in stored_bytes(jcr)


def test_before_a_date_reaches_later_lines_that_repeat_the_old_ones(jcr):
    session = leaky()
    session._now = LATER
    jcr("import", last_prompt(session.say("Days later."), f"The door code is {LEAK}").write())
    jcr("erase", "--before", "2026-03-03", "--yes")
    assert_gone(jcr)
    assert b"Days later." in stored_bytes(jcr)


@pytest.mark.parametrize("is_fork", [False, True])
def test_a_compaction_does_not_bring_back_the_prompts_that_it_lists(jcr, is_fork):
    session = Codex().prompt(f"The door code is {LEAK}").say("Noted.")
    jcr("import", session.write())
    jcr("erase", session.id, "--yes")
    later = Codex("fork", start=LATER, forked_from_id=session.id) if is_fork else session
    later._now = LATER
    jcr("import", later.prompt("Go on").write())

    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": f"The door code is {LEAK}"}]}
    jcr("import", later.add("compacted", message="", replacement_history=[said]).write())

    assert_gone(jcr)
    assert texts(jcr, later)[-1] == "Go on"


@pytest.mark.parametrize("comes", ["before", "after"])
def test_a_later_summary_or_title_does_not_retell_what_was_erased(jcr, comes):
    session = leaky()
    session._now = LATER
    jcr("import", session.prompt("Go on").write())
    session.add("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
    session.prompt(f"So far the user has said that {LEAK} opens the door.", isCompactSummary=True).say("Going on.")
    title = f"The door code is {LEAK} (Branch)"
    session.records.append({"type": "custom-title", "customTitle": title, "sessionId": session.id})
    if comes == "before":
        jcr("import", session.write())

    jcr("erase", "--before", "2026-03-03", "--yes")
    jcr("import", session.write())

    assert_gone(jcr)
    assert {"Go on", "auto", "Going on."} <= set(jcr.column("SELECT text FROM timeline"))


@pytest.mark.parametrize("comes", ["before", "after"])
def test_a_recap_or_a_hooks_summary_does_not_retell_what_was_erased(jcr, comes):
    session, summary = leaky(), f"So far the user has said that {LEAK} opens the door."
    session._now = LATER
    jcr("import", session.prompt("Go on").write())
    session.add("system", subtype="away_summary", content=summary).say("Going on.")
    session.records.append({"type": "summary", "summary": f"Opening the door with {LEAK}"})
    log = hook_log(
        payload(session, "PreToolUse", call=f"toolu_{7:024}", tool_input={"command": "a later command"}),
        payload(session, "PostCompact", trigger="auto", compact_summary=summary),
    )
    log.write_text(log.read_text("utf-8").replace("}\n", f', "timestamp": "{LATER.isoformat()}"}}\n'), "utf-8")
    if comes == "before":
        jcr("import", session.write(), log)

    jcr("erase", "--before", "2026-03-03", "--yes")
    jcr("import", session.write(), log)

    assert_gone(jcr)
    assert b"a later command" in stored_bytes(jcr)
    assert "Going on." in jcr.column("SELECT text FROM timeline")


def test_a_long_transcript_is_imported_after_another_session_was_erased(jcr):
    jcr("import", leaky().write())
    jcr("erase", leaky().id, "--yes")
    jcr("import", (session := Codex().prompt("Go").run("ls", "a file\n" * 200_000).run("pwd")).write())
    assert jcr.column("SELECT cwd FROM tool_calls WHERE session_id = ?", session.id) == ["/srv/shop"] * 2


def test_the_same_words_said_anew_are_recorded(jcr):
    session = Claude().prompt("Run the tests").run("pytest -q")
    jcr("import", session.write())
    jcr("erase", session.id, "--yes")
    other = last_prompt(Claude("other").prompt("Run the tests"), "Run the tests")
    jcr("import", session.prompt("Run the tests").run("pytest -q").write(), other.write())
    assert texts(jcr, session) == [None, "Run the tests"]
    assert b'"lastPrompt":"Run the tests"' in stored_bytes(jcr)


@pytest.mark.parametrize("what", ERASURES)
@pytest.mark.parametrize("comes", ["before", "after"])
def test_a_hook_log_with_no_times_loses_the_erased_calls_only(jcr, what, comes):
    session = Claude("leaky").prompt(f"The door code is {LEAK}").run(f"unlock {LEAK}")
    old = {"call": session.last_call, "tool_input": {"command": f"unlock {LEAK}"}}
    payloads = [
        payload(session, "UserPromptSubmit", prompt=f"The door code is {LEAK}"),
        payload(session, "PreToolUse", **old),
        payload(session, "PostToolUse", **old, tool_response={"stdout": f"{LEAK} it is"}),
    ]
    jcr("import", session.write(), *([hook_log(*payloads)] if comes == "before" else []))
    jcr("erase", *what, "--yes")

    new = payload(session, "PreToolUse", call=f"toolu_{7:024}", tool_input={"command": "a later command"})
    jcr("import", hook_log(*payloads, new))

    assert_gone(jcr)
    assert b"a later command" in stored_bytes(jcr)


def test_the_end_of_a_call_does_not_repeat_its_erased_input(jcr):
    session = Claude().prompt("Go").call("Bash", command=f"unlock {LEAK}")
    jcr("import", session.write())
    jcr("erase", session.id, "--yes")
    send(jcr, payload(session, "PostToolUse", call=session.last_call, tool_input={"command": f"unlock {LEAK}"}))
    jcr("import", session.result().write())
    assert_gone(jcr)


@pytest.mark.parametrize("comes", ["before", "after"])
def test_no_prompt_of_a_real_session_survives_in_its_fork(jcr, data, comes):
    (path,) = [each for each in data.glob("recordings/**/*.jsonl") if b'"requestSessionId"' in each.read_bytes()][:1]
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    origin = next(each["requestSessionId"] for each in records if "requestSessionId" in each)
    (first,) = path.parent.glob(f"{origin}.jsonl")
    jcr("import", first, *([path] if comes == "before" else []))
    sql = "SELECT text FROM timeline WHERE session_id = ? AND intent = 'prompt'"
    prompts = jcr.column(sql, origin)

    jcr("erase", origin, "--yes")
    jcr("import", path)

    assert prompts and not [each for each in prompts if each.encode() in stored_bytes(jcr)]
    assert any(jcr.column(sql, path.stem))
