"""Policies as people write and save them, and checks from other packages."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transcripts import Claude

from jcr_ledger.audit.policy import CHECKS, load_policy
from jcr_ledger.errors import InputError
from jcr_ledger.places import shipped


@pytest.fixture
def transcript():
    return Claude().prompt("Go").run("git push origin main > log").write()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", '\ufeff{\r\n\t"denied_tools": ["Bash"],\r\n"approved_tools": null}\r\n'),
        ("p.yaml", "\ufeff# Ours\r\ndenied_tools:\r\n  - Bash\r\n"),
        ("policy", '{"denied_tools": ["Bash"]}'),
        ("settings.json", '{"model": "x", "hooks": {}, "permissions": {"defaultMode": "plan", "deny": ["Bash"]}}'),
    ],
)
def test_a_policy_works_however_it_was_saved(jcr, transcript, name, text):
    Path(name).write_bytes(text.encode())
    jcr("audit", transcript, "--policy", name, exits=1)


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("p.json", '{"denied_tool": []}', "`denied_tool` is not a policy key. Did you mean `denied_tools`?"),
        ("p.json", '{"deniedTools": [], "permissions": {}}', "`deniedTools`"),
        ("p.json", '{"permissions": {"denny": []}}', "`permissions.denny`"),
        ("p.json", '{"denied_tools": "Bash"}', "`denied_tools`: Expected `array`, got `str`"),
        ("p.json", '{"restricted_paths": ["a", 1]}', "`restricted_paths[1]`"),
        ("p.json", '{"restricted_paths": [""]}', "`restricted_paths[0]`"),
        ("p.json", '{"approved_tools": ["Bash(ls)"]}', "`approved_tools[0]`"),
        ("p.json", '{"denied_tools": ["Bash,Write"]}', "`denied_tools[0]`"),
        ("p.json", '{"denied_hosts": ["a.test/path"]}', "`denied_hosts[0]`"),
        ("p.json", '{"max_autonomous_turns": true}', "`max_autonomous_turns`"),
        ("p.json", '{"max_autonomous_turns": -1}', "`max_autonomous_turns`"),
        ("p.json", '{"denied_permission_modes": ["bypass"]}', "`denied_permission_modes[0]`"),
        ("p.json", '{"fail_on": ["deploys"]}', "`fail_on[0]`"),
        ("p.json", '{"forbidden_additions": {"a": [{"regex": "("}]}}', "`forbidden_additions"),
        ("p.json", '{"denied_tools": ["Bash"], "denied_tools": []}', "`denied_tools` is given twice"),
        ("p.json", '{\n"denied_tools": ["Bash",]\n}', "line 2"),
        ("p.json", "[" * 100_000, "nested too deeply"),
        ("p.json", "[]", "an object of rules"),
        ("p.yaml", "", "an object of rules"),
        ("p.yaml", "denied_tools: [a]\ndenied_tools: []", "given twice"),
        ("p.yaml", "denied_tools: []\nrestricted_paths: [*.pem]", "line 2"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_named(jcr, transcript, name, text, named):
    Path(name).write_text(text)
    error = jcr("audit", transcript, "--policy", name, exits=2).stderr
    assert name in error
    assert named in error


def test_a_policy_that_can_catch_nothing_says_so(jcr, transcript):
    Path("p.yaml").write_text("denied_tools: null\n")
    assert "`denied_tools` is not enforced" in jcr("audit", transcript, "--policy", "p.yaml").stderr
    Path("p.json").write_text('{"denied_tools": ["Bahs"]}')
    assert "may be meant for `Bash`" in jcr("audit", transcript, "--policy", "p.json").stderr


@pytest.mark.parametrize("path", sorted(shipped("examples/policies").iterdir()), ids=lambda path: path.name)
def test_the_examples_catch_something(jcr, path):
    result = jcr("audit", Claude().prompt("Go").run("rm -rf /etc/a").write(), "--policy", path, exits=1)
    assert result.stderr == ""


TEXT = st.text("ab*/\\.~()[]:{}$ \n\0", max_size=8) | st.sampled_from(["Read(//)", "\ud800", "Bash(')"])
KEYS = TEXT | st.sampled_from(["deny", "regex"])
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)
YAML = ["denied_tools", ": ", "- ", "\n", "&a ", "*a", "!!int ", "<<", "? ", "2026-99-99", *"[]{}'"]


@settings(max_examples=60)
@given(key=st.sampled_from(sorted(CHECKS)), value=VALUES | st.lists(TEXT, max_size=2))
def test_any_setting_is_enforced_or_refused_by_name(jcr, transcript, key, value):
    Path("p.json").write_text(json.dumps({key: value}))
    result = jcr("audit", transcript, "--policy", "p.json", exits=None)
    assert result.exit_code < 2 or f"p.json: `{key}" in result.stderr


@given(pieces=st.lists(st.sampled_from(YAML)))
def test_any_yaml_loads_or_is_refused(jcr, pieces):
    Path("p.yaml").write_text("".join(pieces))
    try:
        assert load_policy(Path("p.yaml"), jcr.places).digest.startswith("sha256:")
    except InputError as error:
        assert str(error).startswith("p.yaml: ")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The example check, and one that crashes, as an installer would leave them."""
    folder = tmp_path / "site" / "protected_branches-1.0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: protected-branches\nVersion: 1.0\n")
    points = "[jcr_ledger.checks]\nprotected_branches = protected_branches:check\ncrashing = crashing:check\n"
    (folder / "entry_points.txt").write_text(points)
    (folder.parent / "crashing.py").write_text("def check(session, setting):\n    return [1 / 0]\n")
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.syspath_prepend(shipped("examples/check_plugin"))


def test_a_check_from_another_package(jcr, installed, broken):
    session = Claude().prompt("Go").run("git push origin HEAD:main")
    assert broken({"protected_branches": ["main"]}, session) == ["protected_branch"]
    assert broken({"protected_branches": ["release"]}, session) == []
    jcr("import", "--evidence-policy", "digest-only", session.write())
    assert "Not checked" in jcr("audit", "--policy", "policy.json", exits=2).stdout
    for policy, named in (({"protected_branches": "main"}, "Expected `array`"), ({"crashing": 1}, "ZeroDivisionError")):
        Path("policy.json").write_text(json.dumps(policy))
        assert named in jcr("audit", "--policy", "policy.json", exits=2).stderr


def test_a_yaml_key_left_blank_is_an_error(jcr):
    Path("policy.yaml").write_text("denied_tools: [Write]\napproved_tools:\n#  - Read\n")
    result = jcr("audit", Claude().run("ls").write(), "--policy", "policy.yaml", exits=2)
    assert "line 2: `approved_tools` has no value" in result.stderr
