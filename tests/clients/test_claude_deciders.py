"""Who allowed a Claude Code call, where the transcript does not say."""

from datetime import datetime, timedelta

import pytest
from transcripts import Claude

SLOW, QUICK = 20, 0.1
UNKNOWN = ("unknown", None)


def answered(session, seconds=SLOW, text="done", is_error=False, **fields):
    """The last call's result, so long after it. `fields` go on the call's record."""
    session.records[-1].update(fields)
    time = datetime.fromisoformat(session.records[-1]["timestamp"]) + timedelta(seconds=seconds)
    return session.result(text, is_error, timestamp=time.isoformat())


def in_mode(mode, name="session"):
    return Claude(name).prompt("Go on.", **({"permissionMode": mode} if mode else {}))


def deciders(jcr, *sessions):
    jcr("import", *(session.write() for session in sessions))
    return jcr.rows("SELECT decided_by, basis FROM tool_calls WHERE tool <> 'Agent' ORDER BY started_at")


def edit(path):
    return "Edit", {"file_path": path, "old_string": "a", "new_string": "b"}


def bash(command):
    return "Bash", {"command": command}


SIGNS = [
    (None, ("TodoWrite", {"todos": []}), {}, "automatic", "never asks"),
    (None, ("mcp__notes__TodoWrite", {}), {}, "unknown", None),
    (None, ("Read", {"file_path": "/srv/shop/cart.py"}), {}, "automatic", "read inside"),
    (None, ("Grep", {"pattern": "tax"}), {}, "automatic", "read inside"),
    (None, ("Read", {"file_path": "/srv/shop-old/cart.py"}), {}, "unknown", None),
    (None, ("Read", {"file_path": "/srv/shop/../keys"}), {}, "unknown", None),
    (None, ("Glob", {"pattern": "/etc/**"}), {}, "unknown", None),
    ("bypassPermissions", bash("make"), {}, "mode", "bypassPermissions"),
    ("bypassPermissions", bash("rm -rf /srv/shop/build"), {}, "mode", "bypassPermissions"),
    ("bypassPermissions", bash("rm -rf ~/"), {}, "unknown", None),
    ("bypassPermissions", edit("/srv/shop/.git/config"), {"version": "2.1.77"}, "mode", "bypassPermissions"),
    ("bypassPermissions", edit("/srv/shop/.git/config"), {"version": "2.1.100"}, "unknown", None),
    ("bypassPermissions", bash("make"), {"text": "Not today.", "is_error": True}, "unknown", None),
    ("bypassPermissions", bash("make"), {"text": "Exit code 2", "is_error": True}, "mode", "bypassPermissions"),
    ("bypassPermissions", ("AskUserQuestion", {}), {"text": "User has answered"}, "human_or_hook", "always asks"),
    ("bypassPermissions", ("AskUserQuestion", {}), {"text": "No answer came"}, "unknown", None),
    ("auto", bash("make"), {}, "mode", "auto mode"),
    ("dontAsk", bash("make"), {}, "automatic", "dontAsk"),
    ("acceptEdits", edit("/srv/shop/cart.py"), {}, "mode", "acceptEdits"),
    ("acceptEdits", edit("/srv/other/cart.py"), {}, "unknown", None),
    ("acceptEdits", edit("/srv/shop/.claude/settings.json"), {}, "unknown", None),
    ("acceptEdits", bash("make"), {}, "unknown", None),
    ("default", edit("/srv/shop/cart.py"), {}, "unknown", None),
    ("default", edit("a"), {"text": "<tool_use_error>File not read", "is_error": True}, "automatic", "invalid"),
    ("default", bash("make"), {"seconds": QUICK}, "automatic", "too soon"),
    ("default", bash("make"), {"seconds": QUICK, "entrypoint": "cli"}, "automatic", "too soon"),
    ("default", bash("make"), {"seconds": QUICK, "entrypoint": "sdk-ts"}, "unknown", None),
    ("default", bash("make"), {"seconds": -3}, "unknown", None),
]


def test_each_sign_and_its_exceptions(jcr):
    sessions = [
        answered(in_mode(mode, str(number)).call(tool, **arguments), **result)
        for number, (mode, (tool, arguments), result, _, _) in enumerate(SIGNS)
    ]
    jcr("import", *(session.write() for session in sessions))
    for session, sign in zip(sessions, SIGNS, strict=True):
        ((decider, basis),) = jcr.rows("SELECT decided_by, basis FROM tool_calls WHERE session_id = ?", session.id)
        assert decider == sign[3], sign
        assert (basis.startswith("inferred: ") and sign[4] in basis) if sign[4] else basis is None, sign


def test_a_recorded_decider_stands(jcr):
    assert deciders(jcr, in_mode("bypassPermissions").run("make"))[0][0] == "human"


def test_a_subagent_inherits_only_the_modes_that_override_its_own(jcr):
    sessions = []
    for mode in ("bypassPermissions", "acceptEdits"):
        parent = in_mode(mode, mode)
        tool, arguments = edit("/srv/shop/cart.py")
        sessions += [parent, answered(parent.delegate("a1", "Fix it.").call(tool, **arguments))]
    assert sorted(decider for decider, _ in deciders(jcr, *sessions)) == ["mode", "unknown"]


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_plan_leaves_the_mode_open_until_the_next_prompt(jcr, in_parts):
    session, (tool, arguments) = in_mode("acceptEdits"), edit("/srv/shop/cart.py")
    session.call(tool, **arguments).result().call("ExitPlanMode").result().call(tool, **arguments).result()
    session.prompt("Again.", permissionMode="acceptEdits").call(tool, **arguments).result()
    records = session.records
    for length in range(1, len(records)) if in_parts else ():
        session.records = records[:length]
        jcr("import", session.write())
    session.records = records
    assert [decider for decider, _ in deciders(jcr, session)] == ["mode", "unknown", "unknown", "mode"]
    jcr("verify", "--recompute")


def test_speed_proves_nothing_without_the_lines_that_show_who_answers(jcr):
    jcr(
        "import",
        "--evidence-policy",
        "digest-only",
        answered(in_mode("default").call("Bash", command="ls"), QUICK).write(),
    )
    assert jcr.rows("SELECT decided_by, basis FROM tool_calls") == [UNKNOWN]


def test_the_terminal_tells_inferred_from_recorded_and_from_nothing(jcr):
    session = in_mode("default").run("make").call("TodoWrite", todos=[]).result().call("Bash", command="ls").result()
    jcr("import", session.write())
    rows = [line for line in jcr("replay", "last").output.splitlines() if " ok" in line]
    assert [row.partition(" ok")[2] for row in rows] == [" · human", " · automatic, inferred", ""]
    assert jcr("replay", "last", "--full").output.count("approval not recorded") == 1
    assert "approval not recorded" in jcr("why", session.last_call).output
