"""A push that names no branch is judged by the branch that the transcript shows."""

import pytest
from transcripts import Claude, Codex

PUSHED = "Enumerating objects: 5, done.\nTo github.com:acme/shop.git\n   3f2a1bc..9d8e7f6  {0} -> {0}\n"
FETCHED = "From github.com:acme/shop\n   3f2a1bc..9d8e7f6  main -> main\n"


def found(jcr, session):
    """The view and the audit must agree."""
    jcr("import", session.write())
    audited = [(each["rule"], each["severity"]) for each in jcr.json("audit", session.id)["risky_actions"]]
    assert audited == jcr.rows("SELECT risk, severity FROM risky_actions")
    return audited


@pytest.mark.parametrize(
    ("branch", "command", "output", "expected"),
    [
        ("main", "git commit -am fix && git push", "", [("default_branch", "high")]),
        ("master", "git push -u origin HEAD", "", [("default_branch", "high")]),
        ("main", "git push --force-with-lease", "", [("force_push", "high")]),
        ("fix/typo", "git push -f", "", [("force_push", "routine")]),
        ("fix/typo", "git push", "", []),
        ("main", "git checkout -b fix/typo && git push -u origin HEAD", "", []),
        ("main", "git -C .worktrees/2 push", "", []),
        ("main", "git push origin v1.2.0", "", []),
        ("main", "git push --tags", "", []),
        ("main", "git push", PUSHED.format("fix/typo"), []),
    ],
)
def test_the_branch_that_claude_code_noted(jcr, branch, command, output, expected):
    session = Claude().prompt("Fix the typo").call("Bash", command=command).result(output)
    for record in session.records:
        record["gitBranch"] = branch
    assert found(jcr, session) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [(PUSHED.format("main"), [("default_branch", "high")]), (PUSHED.format("fix/typo"), []), (FETCHED, [])],
)
def test_the_branch_that_git_reported(jcr, output, expected):
    assert found(jcr, Codex().prompt("Fix the typo").run("cd api && git pull && git push", output)) == expected
    jcr("verify", "--recompute")


def test_a_call_that_is_too_long_to_keep_has_its_effects_beside_its_branch(jcr):
    session = Claude().prompt("Ship it").run(f"echo {'long ' * 400}>notes.txt; git push")
    for record in session.records:
        record["gitBranch"] = "fix/typo"
    jcr("import", session.write(), "--evidence-policy", "digest-preview")
    assert jcr.column("SELECT path FROM file_changes") == ["/srv/shop/notes.txt"]
