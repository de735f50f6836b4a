from pathlib import Path

from transcripts import Claude, Codex


def test_a_transcript_comes_back_after_the_original_is_gone(jcr):
    session = Claude().prompt("Hello").say("Hi")
    child = session.delegate("a1", "Look around")
    path = session.write()
    original = path.read_bytes()
    path.write_bytes(original[:-1])
    jcr("import", path)
    jcr("import", session.write(), child.write())
    path.unlink()

    jcr("export", "last", "--format", "transcript", "-o", "back.jsonl")
    jcr("export", "last@3", "--format", "transcript", "-o", "child.jsonl")
    assert Path("back.jsonl").read_bytes() == original
    assert Path("child.jsonl").read_bytes() == b"".join(child.lines())


def test_a_branch_is_redacted_and_ends_at_the_nth_message(jcr):
    session = Claude().add("system", subtype="init").prompt("Mail dev" + "@postbox.net").say("Sent").prompt("Thanks")
    jcr("branch", session.write(), "--at", 2, "-o", "fork.jsonl")
    lines = Path("fork.jsonl").read_bytes().splitlines(keepends=True)
    assert len(lines) == 3 and b"[email:" in lines[1] and lines[2] == session.lines()[2]


def test_codex_bootstrap_records_are_kept_and_not_counted(jcr):
    def user(text):
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}

    rollout = Codex().add("response_item", **user("<environment_context><cwd>/srv</cwd></environment_context>"))
    rollout.add("response_item", **user("Run it")).add("event_msg", type="user_message", message="Run it").say("Ran")
    jcr("import", rollout.write())
    jcr("branch", "last", "--at", 1, "-o", "fork.jsonl")
    assert Path("fork.jsonl").read_bytes() == b"".join(rollout.lines()[:-1])


def test_nothing_is_written_past_the_end_or_over_another_file(jcr):
    path = Claude().prompt("Hello").say("Hi").write()
    assert "has 2" in jcr("branch", path, "--at", 3, "-o", "fork.jsonl", exits=2).stderr
    assert not list(Path().glob("*fork*")) and not list(Path().glob(".jcr*"))
    Path("fork.jsonl").write_text("mine")
    assert "--force" in jcr("branch", path, "--at", 1, "-o", "fork.jsonl", exits=2).stderr
    assert Path("fork.jsonl").read_text() == "mine"
    jcr("branch", path, "--at", 1, "-o", "fork.jsonl", "--force")
    assert "Hello" in Path("fork.jsonl").read_text()
