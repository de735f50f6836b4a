"""What a person types while Claude Code works: in the middle of a turn, and with an approval."""

import pytest
from transcripts import Claude

TYPED = "Keep the logs."


def working():
    return Claude().prompt("Clean up.").call("Bash", command="ls")


def queue(session, operation, content=None, **fields):
    record = {"type": "queue-operation", "operation": operation, "sessionId": session.id, **fields}
    session.records.append({**record, "timestamp": session._next_time(), **({"content": content} if content else {})})
    return session


def removed(session, text=TYPED, **fields):
    return queue(queue(session, "enqueue", text).result(), "remove", **fields)


def attached(session):
    return session.add("attachment", attachment={"type": "queued_command", "prompt": TYPED, "commandMode": "prompt"})


def prompts(jcr):
    return jcr.column("SELECT text FROM timeline WHERE intent = 'prompt' ORDER BY seq")


NOTIFICATION = "<task-notification><status>completed</status></task-notification>"
STORIES = {
    "removed": (removed, [TYPED]),
    "removed by name": (lambda s: queue(queue(s, "enqueue", TYPED), "remove", TYPED), [TYPED]),
    "attached too": (lambda s: attached(removed(s)), [TYPED]),
    "written too": (lambda s: removed(s).prompt(TYPED), [TYPED]),
    "next turn": (lambda s: queue(queue(s, "enqueue", TYPED), "dequeue").prompt(TYPED), [TYPED]),
    "two": (lambda s: queue(removed(queue(s, "enqueue", "First.")), "remove"), ["First.", TYPED]),
    "behind a notification": (lambda s: removed(queue(s, "enqueue", NOTIFICATION)), [TYPED]),
    "taken back": (lambda s: removed(queue(queue(s, "enqueue", "No."), "popAll", "No.")), [TYPED]),
    "left from an earlier run": (lambda s: removed(queue(s, "enqueue", "No.").prompt("Hi.")), ["Hi.", TYPED]),
    "never sent": (lambda s: queue(s, "enqueue", TYPED), []),
    "cancelled": (lambda s: removed(s, reason="cancelled"), []),
    "a notification": (lambda s: removed(s, NOTIFICATION), []),
    "a slash command": (lambda s: removed(s, "/mcp"), []),
}


@pytest.mark.parametrize("story", STORIES)
def test_text_typed_during_a_turn_counts_once_if_it_reached_the_model(jcr, story):
    tell, expected = STORIES[story]
    jcr("import", tell(working()).say("Done.").write())
    assert prompts(jcr) == ["Clean up.", *expected]


def test_it_leads_to_the_next_call_however_the_file_was_imported(jcr):
    session = removed(working()).run("rm a.o")
    path = session.write()
    for length in range(1, len(session.records) + 1):
        path.write_bytes(b"".join(session.lines()[:length]))
        jcr("import", path)
    sql = "SELECT p.text, p.line FROM tool_calls c JOIN timeline p ON p.event_id = c.prompt_event_id ORDER BY c.seq"
    assert jcr.rows(sql) == [("Clean up.", 1), (TYPED, 3)]
    assert jcr.json("reread")["changed"] == []


@pytest.mark.parametrize(
    ("tool", "text", "actor", "decider"),
    [
        ("Bash", "and then commit", "human", "human"),
        ("Bash", "<system-reminder>Be brief</system-reminder>", "client", "unknown"),
        ("ToolSearch", "Tool loaded.", "client", "automatic"),
    ],
)
def test_text_beside_a_result(jcr, tool, text, actor, decider):
    session = Claude().call(tool).result()
    session.records[-1]["message"]["content"].append({"type": "text", "text": text})
    jcr("import", session.write())
    assert jcr.rows("SELECT actor FROM timeline WHERE text = ?", text) == [(actor,)]
    assert jcr.rows("SELECT decided_by FROM tool_calls") == [(decider,)]
