from transcripts import Claude, Codex


def test_import_finds_both_clients_and_the_ledger_verifies(jcr, home):
    Claude().prompt("Tidy up").run("rm -r build").call("Bash", command="git push").refuse().write(
        home / ".claude/projects/-srv-shop"
    )
    Codex().prompt("Test it").run("pytest", exit_code=1).write(home / ".codex/sessions/2026/03/02")

    said = jcr("import").stderr

    assert str(home / ".claude" / "projects") in said and str(home / ".codex" / "sessions") in said
    assert jcr.rows("SELECT client, outcome, decided_by FROM tool_calls ORDER BY client, seq") == [
        ("claude-code", "ok", "human"),
        ("claude-code", "denied", "human"),
        ("codex", "error", "mode"),
    ]
    assert jcr.json("verify")["verdict"] == "anchored"
