"""What a client does to a file besides its calls: rewinds, hooks, formatters and the tools of MCP servers."""

import pytest
from gemini_sessions import Gemini
from opencode_store import Database
from recovering import PATH, TEXT, edit, gist, wrote


@pytest.fixture
def opencode(home):
    store = Database(home / ".local/share/opencode/opencode.db")
    yield store.session().prompt("Write it")
    store.db.close()


def recovered(jcr, *options, path=PATH):
    jcr("import")
    return jcr.json("recover", path, *options)


def test_an_undone_edit_is_given_back_but_may_not_be_what_is_there(jcr, opencode):
    opencode.call("write", {"filePath": PATH, "content": "a\nb\n"}, exists=False).prompt("Change it")
    opencode.call("edit", {"filePath": PATH, "oldString": "a", "newString": "1"}).undo().prompt("No, the other")
    opencode.call("edit", {"filePath": PATH, "oldString": "b", "newString": "2"})
    found = recovered(jcr)
    (doubt,) = found["doubts"]
    assert "rewound" in doubt["why"]
    assert gist(recovered(jcr, "--after", doubt["call_id"])) == ("1\nb\n", True)


def test_undoing_a_turn_that_left_the_file_alone_raises_no_doubt(jcr, opencode):
    opencode.call("write", {"filePath": PATH, "content": TEXT}, exists=False).prompt("Test it").run("pytest")
    opencode.undo().prompt("Stop")
    assert gist(recovered(jcr)) == (TEXT, True)


def test_a_rewind_that_drops_the_turn_may_undo_it(jcr):
    session = Gemini()
    prompt = session.user("Write it")
    display = {"originalContent": "", "newContent": TEXT, "isNewFile": True}
    session.call("write_file", {"file_path": PATH, "content": TEXT}, "Successfully created", resultDisplay=display)
    session.write()
    assert gist(recovered(jcr)) == (TEXT, True)
    session.add({"$rewindTo": prompt["id"]})
    session.write()
    assert gist(recovered(jcr)) == (TEXT, False)


def test_so_may_one_that_keeps_the_turn_until_the_file_is_seen_again(recover):
    session = wrote().say("Done")
    parent = session.records[-1]["uuid"]
    edit(session.prompt("Use max"), "sum", "max").prompt("No, min", parentUuid=parent)
    assert "rewound" in recover(session)["doubts"][0]["why"]
    assert gist(recover(edit(session, "sum", "min", originalFile=TEXT))) == (TEXT.replace("sum", "min"), True)


@pytest.mark.parametrize(
    ("name", "setup", "is_exact"),
    [("a.go", "", False), ("a.ts", '{"devDependencies": {"prettier": "3"}}', False), ("a.ts", "{}", True)],
)
def test_a_client_that_formats_what_it_writes_does_not_say_so(jcr, opencode, name, setup, is_exact):
    opencode.call("write", {"filePath": "/srv/shop/package.json", "content": setup}, exists=False)
    opencode.call("write", {"filePath": f"/srv/shop/src/{name}", "content": "a\n"}, exists=False)
    assert gist(recovered(jcr, path=name)) == ("a\n", is_exact)


@pytest.mark.parametrize(("formatted", "is_exact"), [("b=2", True), ("b = 2", False), ("  b=2", False)])
def test_the_diff_of_an_edit_shows_that_spacing_was_changed(jcr, opencode, formatted, is_exact):
    opencode.call("write", {"filePath": PATH, "content": "    a=1\n    b=1\n"}, exists=False)
    diff = f"@@ -1,2 +1,2 @@\n a=1\n-b=1\n+{formatted}\n"
    opencode.call("edit", {"filePath": PATH, "oldString": "b=1", "newString": "b=2"}, diff=diff)
    assert recovered(jcr)["exact"] == is_exact


@pytest.mark.parametrize(
    ("hook", "is_exact"),
    [
        ("jq -r .tool_input.file_path | xargs ruff format", False), (".claude/hooks/auto-format.sh", False),
        ("npx prettier --write $FILE", True), ("log-information --format json", True),
    ],
)  # fmt: skip
def test_a_hook_after_an_edit_may_be_a_formatter(recover, hook, is_exact):
    session = wrote()
    ran = {"hookEvent": "PostToolUse", "hookName": "PostToolUse:Write", "command": hook}
    session.add("attachment", attachment={"type": "hook_success", "toolUseID": session.last_call, **ran})
    assert gist(recover(session)) == (TEXT, is_exact)
    assert recover(session, options=("--after", session.last_call))["exact"] == is_exact


def test_so_may_one_at_the_end_of_a_turn(recover):
    assert not recover(wrote().add("system", subtype="stop_hook_summary", hookInfos=[{"command": "black ."}]))["exact"]


def test_the_client_may_notice_what_a_hook_did(recover):
    said = f"PostToolUse hook modified {PATH} after your edit (likely a formatter)."
    session = wrote().add("attachment", attachment={"type": "hook_additional_context", "content": [said]})
    assert "hook" in recover(session)["doubts"][0]["why"]


@pytest.mark.parametrize(("command", "is_exact"), [("shopctl sync", False), ("echo more >> cart.py", True)])
def test_it_may_notice_what_a_command_did(recover, command, is_exact):
    session = wrote().call("Bash", command=command).result(toolUseResult={"bashEditDiff": {"changedFiles": [PATH]}})
    assert recover(session)["exact"] == is_exact


@pytest.mark.parametrize(("tool", "is_exact"), [("replace_symbol_body", False), ("find_symbol", True)])
def test_a_servers_tool_may_change_a_file_that_it_is_given(recover, tool, is_exact):
    session = wrote().call(f"mcp__code__{tool}", name_path="total", relative_path="cart.py").result()
    assert gist(recover(session)) == (TEXT, is_exact)
