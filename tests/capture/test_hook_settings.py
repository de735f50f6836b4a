import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from captures import configure, spooled

from jcr_ledger.capture import hook_settings
from jcr_ledger.capture.hook import IMPORT_ON
from jcr_ledger.clients.registry import client_named
from jcr_ledger.sources import spool

THEIRS = {
    "model": "opus",
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh café"}]}]},
    "permissions": {"deny": ["Read(.env)"]},
}

STOP = {"session_id": "s1", "transcript_path": "s1.jsonl", "hook_event_name": "Stop"}


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


def commands(path, event="PreToolUse"):
    return [hook["command"] for group in json.loads(path.read_bytes())["hooks"][event] for hook in group["hooks"]]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(THEIRS, indent=2, ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
        json.dumps({"model": "opus"}, indent=4) + "\n",
    ],
    ids=["plain", "as Notepad saves it", "no hooks"],
)
def test_installing_and_uninstalling_gives_the_file_back(jcr, settings, content):
    settings.write_bytes(content.encode())
    assert [each["changed"] for each in jcr.json("hook", "--install")] == [True]
    assert "jcr_ledger hook" in commands(settings)[-1]
    assert [each["changed"] for each in jcr.json("hook", "--install")] == [False]
    jcr("hook", "--uninstall")
    assert settings.read_bytes() == content.encode()


def test_with_no_client_in_sight_both_are_set_up(jcr, home):
    jcr("hook", "--install")
    for path in (home / ".claude" / "settings.json", home / ".codex" / "hooks.json"):
        assert all(commands(path, event) for event in ("PermissionRequest", "PostToolUse", "PreCompact", "SessionEnd"))


def test_uninstalling_makes_no_file(jcr, home):
    assert "not installed" in jcr("hook", "--uninstall").stdout
    assert list(home.iterdir()) == []


def test_an_earlier_installation_is_updated_in_place(jcr, settings):
    hooks = [{"type": "command", "command": command} for command in ("/old/jcr-ledger hook", "jcr-ledger verify")]
    settings.write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}}))
    jcr("hook", "--install")
    assert commands(settings) == [*commands(settings, "SessionEnd"), "jcr-ledger verify"]
    jcr("hook", "--uninstall")
    assert commands(settings) == ["jcr-ledger verify"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "model": "opus"\n}', "line 2"),
        (b"[]", "expected an object"),
        (b'{"hooks": {"Stop": {}}}', '"Stop"'),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_settings_that_cannot_be_read_are_left_alone(jcr, settings, content, cause):
    settings.write_bytes(content)
    message = jcr("hook", "--install", exits=2).stderr
    assert str(settings) in message and cause in message and settings.read_bytes() == content


def test_a_faulty_config_file_stops_the_installation(jcr, settings):
    configure(jcr, "evidence = 'all'")
    assert "config.toml" in jcr("hook", "--install", exits=2).stderr and not settings.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX links and modes")
def test_a_linked_file_stays_linked_and_keeps_its_mode(jcr, settings, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    settings.symlink_to(real)
    jcr("hook", "--install")
    assert settings.is_symlink() and commands(real) and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(sys.platform == "win32", reason="runs a POSIX shell")
def test_the_installed_command_needs_no_environment_and_runs_nothing_of_the_project(jcr, settings, home, tmp_path):
    jcr("hook", "--install")
    (tmp_path / "json.py").write_text("raise SystemExit('a file in the project was run')")
    data = json.dumps(STOP).encode()
    bare = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(commands(settings)[0], shell=True, input=data, capture_output=True, env=bare)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"") and b'"Stop"' in spooled(jcr)


def entries(path):
    events = json.loads(path.read_bytes())["hooks"]
    return {event: hook for event, groups in events.items() for group in groups for hook in group["hooks"]}


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_each_timeout_outlasts_what_the_hook_may_wait_for(jcr, client):
    (done,) = jcr.json("hook", "--install", "--client", client)
    timeouts = {event: hook["timeout"] for event, hook in entries(Path(done["settings"])).items()}
    assert timeouts["PreCompact"] > IMPORT_ON["PreCompact"] + spool.LOCK_SECONDS
    # Codex warns of a longer one in every session.
    assert timeouts.pop("SessionEnd") == 3 and min(timeouts.values()) > spool.LOCK_SECONDS


@pytest.fixture
def installed_as_on_windows(jcr, tmp_path, monkeypatch):
    """Gives a client's entry, made for a Python and a ledger whose paths need quoting."""
    folder = tmp_path / "Jo O'Neil\u2019s $work (x86)"
    folder.symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(folder / Path(sys.executable).relative_to(sys.prefix)))
    monkeypatch.setenv("JCR_HOME", str(jcr.folder))

    def install(client):
        hooks = client_named(client).hooks
        command = hook_settings.command_for(hooks, tmp_path / "my ledger.db", "win32")
        assert [hook_settings.install(hooks, command) for _ in range(2)] == [True, False]
        entry = entries(hooks.file())["PreToolUse"]
        assert hook_settings.uninstall(hooks) and json.loads(hooks.file().read_bytes()) == {}
        return entry

    return install


def assert_it_records(command, tmp_path):
    data = json.dumps({**STOP, "cwd": "日本"}, ensure_ascii=False).encode()
    done = subprocess.run(command, input=data, capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "日本" in (tmp_path / "my ledger.db.spool" / "claude-hooks.s1.jsonl").read_text("utf-8")


def test_on_windows_claude_code_runs_the_hook_with_no_shell(installed_as_on_windows, tmp_path):
    entry = installed_as_on_windows("claude-code")
    assert_it_records([entry["command"], *entry["args"]], tmp_path)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell (pwsh) is not installed")
def test_on_windows_codex_runs_the_hook_under_powershell(installed_as_on_windows, tmp_path, monkeypatch):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    assert_it_records(["pwsh", "-NoProfile", "-Command", installed_as_on_windows("codex")["command"]], tmp_path)
