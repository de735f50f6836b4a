"""What the rest of the ledger makes of opencode's sessions."""

import asyncio
import json
from pathlib import Path

import pytest
from datasette.app import Datasette
from opencode_store import exported

SECRET = "ghp_" + "Zx81QpLm04VbTr7KdYw2HsNc59AeUj36GfOi"
PATCH = "*** Begin Patch\n*** Add File: new.txt\n+hello\n*** Delete File: old.txt\n*** End Patch"


@pytest.fixture
def session(jcr, store):
    session = store.session().prompt("Tidy the shop").run("rm -rf /srv/data", ms=900)
    session.call("write", {"filePath": "/srv/shop/a.py", "content": "A = 1\n"}, exists=False)
    session.call("edit", {"filePath": "/srv/shop/a.py", "oldString": "A = 1", "newString": "A = 2"})
    session.call("apply_patch", {"patchText": PATCH}).call("webfetch", {"url": "https://example.org/a"})
    session.call("read", {"filePath": "/srv/shop/.env"}, output=f"1: TOKEN={SECRET}")
    session.call("my_db_drop_table", {"name": "orders"})
    jcr("import")
    return session


def everything_kept(jcr):
    return b"".join(path.read_bytes() for path in jcr.folder.rglob("*") if path.is_file())


def test_file_changes_requests_risks_and_secrets(jcr, session):
    assert jcr.rows("SELECT path, change FROM file_changes WHERE tool <> 'bash' ORDER BY seq, path") == [
        ("/srv/shop/a.py", "write"),
        ("/srv/shop/a.py", "modify"),
        ("/srv/shop/new.txt", "create"),
        ("/srv/shop/old.txt", "delete"),
    ]
    assert jcr.column("SELECT origin FROM web_requests") == ["https://example.org"]
    assert {"recursive_delete", "credential_read"} <= set(jcr.column("SELECT risk FROM risky_actions"))
    assert jcr.rows("SELECT kind, tool FROM secrets") == [("github-token", "read")]
    assert SECRET.encode() not in everything_kept(jcr)


@pytest.mark.parametrize(
    ("command", "risk"),
    [
        ("rm ~/.local/share/opencode/opencode.db", "transcript_change"),
        ("rm -r ~/.local/share/opencode", "transcript_change"),
        ("cat ~/.local/share/opencode/auth.json", "credential_read"),
        ("echo {} > opencode.json", "settings_change"),
        ("cp a.js .opencode/plugin/a.js", "settings_change"),
        ("opencode run --auto 'Fix it'", "unchecked_agent"),
    ],
)
def test_touching_opencode_itself_is_a_risk(jcr, store, command, risk):
    store.session().prompt("Go").run(command)
    jcr("import")
    assert risk in jcr.column("SELECT risk FROM risky_actions")


@pytest.mark.parametrize(
    ("policy", "tools"),
    [
        ({"denied_tools": ["Bash", "WebFetch"]}, ["bash", "webfetch"]),
        ({"denied_tools": ["Edit"]}, ["edit", "apply_patch"]),
        ({"denied_tools": ["mcp__my_db__drop_table"]}, ["my_db_drop_table"]),
        ({"denied_mcp_servers": ["my-db"]}, ["my_db_drop_table"]),
        ({"approved_mcp_servers": ["my_db"]}, []),
        ({"approved_mcp_servers": ["github"]}, ["my_db_drop_table"]),
    ],
)
def test_a_policy_knows_its_tools_by_the_usual_names(jcr, session, policy, tools):
    Path("policy.json").write_text(json.dumps(policy))
    report = jcr.json("audit", "last", "--policy", "policy.json", exits=int(bool(tools)))
    assert [each["tool"] for each in report["policy_violations"]] == tools


def test_its_pages_and_exports_show_the_session(jcr, session):
    async def page():
        return await Datasette([str(jcr.ledger)]).client.get(f"/-/ledger/session/{session.id}")

    assert "rm -rf /srv/data" in asyncio.run(page()).text
    for form in ("markdown", "html", "transcript"):
        assert "Tidy the shop" in exported(jcr, "last", form)


def test_an_exported_transcript_and_a_pack_give_the_same_calls(jcr, new_jcr, session):
    jcr("export", "last", "--format", "transcript", "-o", "session.jsonl")
    jcr("pack", "last", "-o", "session.jcrpack")
    calls = "SELECT session_id, client, tool, mcp_server, outcome, decided_by FROM tool_calls ORDER BY started_at"
    for name in ("session.jsonl", "session.jcrpack"):
        (other := new_jcr())("import", name)
        assert other.rows(calls) == jcr.rows(calls)


def test_an_erased_session_stays_erased_while_it_and_its_fork_go_on(jcr, session):
    jcr("erase", session.id, "--yes")
    session.fork("ses_fork").prompt("In the fork").run("id")
    session.user({"type": "compaction"}).begin().end(summary=True)
    for kind in ("reasoning", "text"):
        session.save_part({"type": kind, "text": "We emptied /srv/data."})
    session.prompt("Afterwards").run("pwd")
    jcr("import")
    for name in (session.id, "ses_fork"):
        shown = jcr("replay", name, "--full").stdout + exported(jcr, name)
        assert "Tidy the shop" not in shown and "/srv/data" not in shown
    assert b"Tidy the shop" not in everything_kept(jcr) and b"/srv/data" not in everything_kept(jcr)
    assert "Afterwards" in jcr("replay", session.id).stdout
    jcr("verify", "--recompute")


def test_an_erased_period_and_value_do_not_come_back(jcr, store, session):
    store.tick(30 * 86_400_000)
    session.prompt("The word is marzipan-7731").run("pwd")
    jcr("import")
    jcr("erase", "--before", "2026-03-20", "--yes")
    jcr("erase", "--value", "-", "--yes", input="marzipan-7731")
    session.undo().prompt("Last").run("id")
    jcr("import")
    kept = exported(jcr, "last").encode() + everything_kept(jcr)
    assert b"The word is" in kept and b"marzipan" not in kept and b"Tidy the shop" not in kept
    jcr("verify", "--recompute")


def read_output(*lines, end="(End of file - total 2 lines)"):
    numbered = "".join(f"{number}: {line}\n" for number, line in enumerate(lines, 1))
    return f"<path>/srv/shop/b.py</path>\n<type>file</type>\n<content>\n{numbered}\n{end}\n</content>"


def test_a_written_and_edited_file_is_recovered_exactly(jcr, session):
    result = jcr("recover", "/srv/shop/a.py")
    assert result.stdout == "A = 2\n" and "Exact." in result.stderr


@pytest.mark.parametrize(
    ("output", "account", "content", "is_exact"),
    [
        (read_output("B = 1", ""), {}, "B = 2\n\n", None),
        (read_output("B = 1", "C = 1"), {}, "B = 2\nC = 1\n", False),
        (read_output("B = 1", "C = 1", end="(Showing lines 1-2 of 9.)"), {}, None, False),
        ("", {"filediff": {"before": "B = 1", "after": "B = 2  # formatted\n"}}, "B = 2  # formatted\n", True),
        (read_output("B = 1", ""), {"diff": "@@ -1,2 +1,2 @@\n-B = 1\n+B = (2)\n \n"}, None, False),
    ],
)
def test_reads_and_results_show_a_files_content(jcr, store, output, account, content, is_exact):
    session = store.session().prompt("Go").call("read", {"filePath": "/srv/shop/b.py"}, output=output)
    session.call("edit", {"filePath": "b.py", "oldString": "B = 1", "newString": "B = 2"}, **account)
    jcr("import")
    result = jcr("recover", "/srv/shop/b.py", exits=None)
    assert content is None or result.stdout == content
    assert is_exact is None or ("Exact." in result.stderr) == is_exact


def test_the_whole_of_a_cut_output_is_kept_redacted_and_outlasts_its_file(jcr, store, session):
    secret, file = "ghp_" + "k3Jd8Qw2Lx9Vb4Nm7Rt5Yu1Zc6Hf0Pa8Se2G", store.path.parent / "tool-output" / "tool_1a"
    file.parent.mkdir()
    file.write_text(f"the very last line {secret}", "utf-8")
    session.prompt("Build").run("make", output="cut", truncated=True, outputPath=str(file))
    jcr("import")
    file.unlink()
    session.prompt("Again").run("make")
    assert not jcr.json("import")["unknown"]
    assert "the very last line" in exported(jcr, session.id) and secret not in exported(jcr, session.id)
    assert jcr.rows("SELECT rewritten, removed_steps FROM sessions") == [(0, 0)]
    jcr("erase", session.id, "--yes")
    session.prompt("Once more").run("make")
    jcr("import")
    assert "the very last line" not in exported(jcr, session.id)
