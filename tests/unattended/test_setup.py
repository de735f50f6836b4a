import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from captures import configure, eventually
from transcripts import Claude, Codex

from jcr_ledger.capture.presence import present
from jcr_ledger.cli import setup
from jcr_ledger.unattended import managers, units
from jcr_ledger.unattended.command import Command, watch_command

SETTINGS = '{\n\t"permissions": {"allow": ["Bash(ls)", "Read"]},\n\t"hooks": {"PreToolUse": [{"hooks": []}]}\n}'
SYSTEMD_ANALYZE = shutil.which("systemd-analyze")


@pytest.fixture(autouse=True)
def _a_user_of_two_clients(home, monkeypatch):
    monkeypatch.setattr(setup, "START_SECONDS", 0)
    monkeypatch.setattr(managers, "platform_manager", managers.Systemd)
    Claude().prompt("go").write(home / ".claude" / "projects" / "shop")
    Codex().prompt("go").write(home / ".codex" / "sessions")
    (home / ".claude" / "settings.json").write_text(SETTINGS)


@pytest.fixture
def unit(home):
    return home / ".config" / "systemd" / "user" / "jcr-ledger.service"


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and home / "jcr" not in path.parents}


def needed(result):
    return [step["part"] for step in result["steps"] if step["needed"]]


@pytest.mark.parametrize(("options", "answer", "status"), [(["--dry-run"], None, 0), ([], "n\n", 2), ([], "", 2)])
def test_without_a_yes_it_only_shows_what_would_change(jcr, home, stand_in, unit, options, answer, status):
    systemctl, before = stand_in("systemctl"), files(home)
    shown = jcr("setup", *options, input=answer, exits=status).stdout
    assert all(str(each) in shown for each in ("Claude Code, Codex", unit, home / ".codex" / "hooks.json", jcr.ledger))
    assert files(home) == before and not jcr.folder.exists()
    assert systemctl.calls == [["--user", "show-environment"]]


def test_it_imports_hooks_and_starts_and_a_second_run_changes_nothing(jcr, home, stand_in):
    systemctl = stand_in("systemctl")
    assert needed(jcr.json("setup", "--yes")) == ["import", "hooks", "hooks", "alerts", "service"]
    assert [each[1] for each in systemctl.calls[1:]] == ["daemon-reload", "enable", "reset-failed", "restart"]
    before = files(home)
    with present(jcr.places, watches_clients=True):
        assert needed(jcr.json("setup", "--yes")) == ["import"]
        assert jcr.json("status")["sessions"] == 2
    assert files(home) == before


def test_a_stopped_service_is_a_fault_that_setup_mends(jcr, stand_in):
    stand_in("systemctl")
    jcr("setup", "--yes")
    (fault,) = jcr.json("status", exits=1)["faults"]
    assert (fault["code"], fault["command"]) == ("service_stopped", "jcr-ledger setup")
    assert fault["text"].endswith("`journalctl --user -u jcr-ledger`")
    assert needed(jcr.json("setup", "--yes")) == ["import", "service"]


def test_an_earlier_hook_is_updated_and_not_added(jcr, home):
    assert jcr("setup", "--yes").stdout.count("Add the hook") == 2
    settings = home / ".claude" / "settings.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/earlier/python"))
    shown = jcr("setup", "--dry-run").stdout
    assert f"Update the hook in Claude Code's {settings}" in shown and "Add the hook" not in shown


def test_undo_leaves_every_file_as_it_was_and_keeps_the_data(jcr, home, stand_in, unit):
    systemctl = stand_in("systemctl")
    unit.parent.mkdir(parents=True)
    unit.write_text("[Service]\nExecStart=%h/.local/bin/jcr-ledger watch\n")
    before = files(home)
    for _ in range(2):
        jcr("setup", "--yes")
    assert '"permissions": {"allow": ["Bash(ls)", "Read"]}' in (home / ".claude" / "settings.json").read_text()
    jcr("setup", "--undo", "--yes")
    assert files(home) == before and ["--user", "disable", "--now", unit.name] in systemctl.calls
    assert jcr.json("verify")["sessions"] == 2
    assert "nothing to undo" in jcr("setup", "--undo").stderr and files(home) == before


@pytest.mark.parametrize("has_program", [True, False])
def test_with_no_service_manager_it_says_so_and_relies_on_the_hooks(jcr, stand_in, unit, has_program):
    if has_program:
        stand_in("systemctl", refuses="--user")
    assert "no service manager" in jcr("setup", "--yes").stdout
    assert not unit.exists() and "by the hooks" in jcr("status").stdout


def test_with_no_service_manager_and_no_hooks_it_and_status_send_you_to_watch(jcr, home):
    for client in (".claude", ".codex"):
        shutil.rmtree(home / client)
    said = jcr("setup", "--yes").stderr
    assert "Nothing is recording yet. Run `jcr-ledger watch`" in said and "Done" not in said
    assert "Looking in" not in said
    assert [each["command"] for each in jcr.json("status", exits=1)["faults"]] == ["jcr-ledger watch"]


def test_a_remote_gets_an_encrypted_backup_and_undo_stops_the_pushes(jcr, new_jcr):
    assert "setup --remote" in jcr("setup", "--yes").stderr
    assert "password manager" in jcr("setup", "--yes", "--remote", "backup").stderr
    assert needed(jcr.json("setup", "--yes", "--remote", "backup")) == ["import"]
    assert "just now to" in jcr("status").stdout
    (other := new_jcr())("clone", "backup", "--identity", jcr.folder / "backup-key.txt")
    assert other.column("SELECT title FROM sessions") == ["go", "go"]
    jcr("setup", "--undo", "--yes")
    assert jcr.json("status", exits=1)["remotes"] == [] and any(Path("backup").iterdir())


@pytest.mark.parametrize(("answers", "remotes"), [("y\n~/backup\n", 1), ("y\n\n", 0), ("y\n", 0)])
def test_at_a_terminal_it_asks_for_a_remote(jcr, home, monkeypatch, answers, remotes):
    monkeypatch.setattr(setup, "_is_at_a_terminal", lambda: True)
    jcr("setup", input=answers)
    assert len(jcr.json("status")["remotes"]) == (home / "backup").exists() == remotes


def test_a_step_that_fails_is_named_and_the_rest_is_done(jcr, home, stand_in):
    stand_in("systemctl", refuses="restart")
    (settings := home / ".claude" / "settings.json").write_text("{broken")
    errors = jcr("setup", "--yes", exits=2).stderr
    assert "settings.json: line 1" in errors and "restart jcr-ledger.service` failed: it was refused" in errors
    assert settings.read_text() == "{broken" and (home / ".codex" / "hooks.json").exists()


def test_a_faulty_config_file_stops_it_before_any_change(jcr, home):
    configure(jcr, "[alerts]\ncomand = 'x'")
    before = files(home)
    assert "comand" in jcr("setup", "--yes", exits=2).stderr and files(home) == before


def test_the_launchd_agent_records_with_nothing_but_what_it_names(jcr, home, stand_in, monkeypatch):
    monkeypatch.setattr(managers, "platform_manager", managers.Launchd)
    launchctl, ledger = stand_in("launchctl"), home / "my work.db"
    jcr("setup", "--yes", "--ledger", ledger)
    (file,) = (home / "Library" / "LaunchAgents").iterdir()
    assert launchctl.calls[-1] == ["bootstrap", f"gui/{os.getuid()}", str(file)]
    agent = plistlib.loads(file.read_bytes())
    Claude("later").prompt("go").write(home / ".claude" / "projects" / "shop")
    with subprocess.Popen(agent["ProgramArguments"], env=agent["EnvironmentVariables"], cwd="/") as service:
        try:
            eventually(lambda: jcr.json("status", "--ledger", ledger, exits=None)["sessions"] == 3)
            jcr("status", "--ledger", ledger)
        finally:
            service.terminate()
    jcr("setup", "--undo", "--yes", "--ledger", ledger)
    assert not file.exists() and launchctl.calls[-1][0] == "bootout"


def test_the_scheduled_task_starts_at_logon_and_has_no_time_limit(jcr, stand_in, monkeypatch):
    monkeypatch.setattr(managers, "platform_manager", managers.TaskScheduler)
    monkeypatch.setenv("USERDOMAIN", "R&D")
    schtasks = stand_in("schtasks")
    jcr("setup", "--yes")
    assert [each[0] for each in schtasks.calls] == ["/End", "/Create", "/Run"]
    task = ElementTree.parse(file := Path(schtasks.calls[1][4]))
    assert task.findtext(".//{*}LogonTrigger/{*}UserId").startswith("R&D\\")
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    assert f"--env=JCR_HOME={jcr.folder}" in task.findtext(".//{*}Arguments")
    jcr("setup", "--undo", "--yes")
    assert schtasks.calls[-1][0] == "/Delete" and not file.exists()


def test_the_service_names_the_launcher_and_not_the_release_that_it_points_to(tmp_path, monkeypatch):
    (release := tmp_path / "0.2.0").touch(mode=0o755)
    (launcher := tmp_path / "bin" / "jcr-ledger").symlink_to(release)
    assert watch_command(None).program[0] == sys.executable
    monkeypatch.setattr(sys, "argv", [str(launcher)])
    assert watch_command(None).program == [str(launcher)]


@pytest.mark.skipif(not SYSTEMD_ANALYZE, reason="systemd-analyze is not installed")
@pytest.mark.parametrize("name", ["plain", "100% é x", "a \"b\" $HOME \\ 'c'\nd"])
def test_systemd_reads_the_unit_as_it_was_meant(tmp_path, name):
    (program := tmp_path / name).touch(mode=0o755)
    command = Command([str(program)], ["watch", "--ledger", str(program)], {"JCR_HOME": str(program)})
    (file := tmp_path / "jcr-ledger.service").write_bytes(units.systemd_unit(command))

    def verify(level):
        variables = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": level}
        options = ["--user", "--man=no", "--generators=no", "verify"]
        return subprocess.run([SYSTEMD_ANALYZE, *options, file], env=variables, capture_output=True, text=True)

    checked = verify("info")
    assert checked.returncode == 0 and file.name not in checked.stderr
    assert f"Environment: JCR_HOME={program}\n" in verify("debug").stdout
    assert "RestartPreventExitStatus=2" in file.read_text()
