"""Deny rules mean what they do in Claude Code. The sessions run in /srv/shop."""

import json
from pathlib import Path

import pytest
from transcripts import Claude


def read(path):
    return "Read", {"file_path": path}


def bash(command):
    return "Bash", {"command": command}


def powershell(command):
    return "PowerShell", {"command": command}


def fetch(host):
    return "WebFetch", {"url": f"https://{host}/a"}


# The rules, the calls that they deny, and calls that they leave alone.
CASES = [
    (["Read(secrets/**)"], [read("pkg/secrets/k.txt"), read("secrets/a/b")], [read("/srv/secrets/k"), bash("cat a/*")]),
    (["Read(src/keys/**)"], [read("src/keys/k")], [read("vendor/src/keys/k")]),
    (["Edit(/src/**)"], [bash("touch src/a")], [bash("touch vendor/src/a /src/a")]),
    (["Read(**/.env)"], [read(".env"), read("api/.env"), bash('cat "$D/.env"')], [read("/srv/blog/.env")]),
    (["Read(.env)"], [read("api/.env"), bash("cat .env*")], [read("../.env"), read(".env.example")]),
    (["Read(//**/.env)"], [read("/srv/blog/.env")], [read("/srv/blog/env")]),
    (["Read(./secrets/**)"],
     [("Glob", {"pattern": "*", "path": "secrets"}), ("Glob", {"pattern": "secrets/**/*.txt"}),
      ("Grep", {"pattern": "k", "path": "/srv/shop/secrets"})],
     [("Glob", {"pattern": "**/*.py"}), ("Glob", {"pattern": "*", "path": "src"})]),
    ([r"Read(./app/\[id\]/**)", r"Read(./app/\[user\]/**)"], [read("app/[id]/page.tsx"), read("app/[user]/a")],
     [read("app/i/page.tsx")]),
    (["Read(./Finance (2024)/**)", "Read(key[^a].txt)"], [read("Finance (2024)/a"), read("keyb.txt")],
     [read("keya.txt")]),
    (["Read(*.env)", "Read(!sample.env)"], [read("a/prod.env"), bash("cat s*.env")], [read("a/sample.env")]),
    (["Read(!sample.env)", "Read(*.env)"], [read("sample.env")], [read("a")]),
    (["Read(secrets/**)", "Read(!secrets/public/**)"], [read("secrets/public/a")], []),
    (["Read(./secrets/*)", "Read(!secrets/public)"], [read("secrets/a")], [read("secrets/public/a")]),
    (["Read(/notes/*)", "Read(!/notes/a)", "Read(*.pem)", "Edit(!a.pem)"], [read("notes/a"), read("a.pem")], []),
    (["PowerShell(Remove-Item *)"], [powershell("del build"), powershell("cd a; REMOVE-ITEM b"), powershell("rm a")],
     [powershell("dir build"), bash("rm a")]),
    (["PowerShell(get-content *)"], [powershell(r"type .\a")], [powershell("Select-String x a")]),
    (["Bash(export *)", "Bash(unset *)"], [bash("ls && export A=1"), bash("(unset A)")], [bash("A=1; echo export A")]),
    (["Bash(* --force)"], [bash("ls; git push --force")], [bash('git commit -m "never use --force"')]),
    (["Bash(* --help *)"], [bash("npm --help x")], [bash("npm --help")]),
    (["Agent(model: opus)", "Agent(isolation:*)"], [("Agent", {"model": "opus"}), ("Agent", {"isolation": "worktree"})],
     [("Agent", {"model": "haiku"}), ("Agent", {})]),
    (["WebFetch(domain:Example.com.)"], [fetch("example.com"), fetch("example.com.")], [fetch("a.example.com")]),
    (["WebFetch(domain:example.*)"], [fetch("example.org")], [fetch("example.evil.com")]),
    (["WebFetch(domain:*.example.com)"], [fetch("a.b.example.com")], [fetch("example.com")]),
    (["WebFetch(domain:*)"], [fetch("a.example.com")], [("WebSearch", {"query": "a"})]),
]  # fmt: skip


def session_of(calls, **options):
    session, ids = Claude(**options).prompt("Go"), []
    for tool, arguments in calls:
        ids.append(session.call(tool, **arguments).result().last_call)
    return session, ids


def denied(report):
    return [each["call_id"] for each in report["policy_violations"]]


@pytest.mark.parametrize(("rules", "matching", "others"), CASES, ids=[" ".join(case[0]) for case in CASES])
def test_a_rule_denies_these_calls_and_no_others(audit, rules, matching, others):
    session, ids = session_of(matching + others)
    assert denied(audit({"permissions": {"deny": rules}}, session)) == ids[: len(matching)]


def test_a_working_folder_is_no_pattern(audit):
    session, ids = session_of([read("a/.env")], cwd="/srv/[shop]")
    assert denied(audit({"permissions": {"deny": ["Read(.env)"]}}, session)) == ids


@pytest.mark.parametrize(("folder", "expected"), [("{home}/.claude", 0), ("shop/.claude", 1), (".", 1)])
def test_a_leading_slash_is_anchored_at_the_source_of_the_settings(jcr, home, folder, expected):
    settings = Path(folder.format(home=home)) / "settings.json"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(json.dumps({"permissions": {"deny": ["Read(/secrets/**)"]}}))
    session, ids = session_of([read("/home/ann/.claude/secrets/k"), read("secrets/k")])
    assert denied(jcr.json("audit", session.write(), "--policy", settings, exits=1)) == [ids[expected]]


def test_a_malformed_rule_is_skipped_and_named(jcr):
    Path("settings.json").write_text(json.dumps({"permissions": {"deny": ["Bash(ls", 4, "Bash(rm *)"]}}))
    session, ids = session_of([bash("ls"), bash("rm a")])
    result = jcr("audit", session.write(), "--policy", "settings.json", "--json", exits=1)
    assert denied(json.loads(result.stdout)) == ids[1:]
    assert "`permissions.deny[0]` is skipped: 'Bash(ls'" in result.stderr
    assert "`permissions.deny[1]` is skipped" in result.stderr
