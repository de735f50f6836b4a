"""`watch` as a process: its alerts, its failures, and an upgrade beneath it."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

import pytest
from captures import configure, eventually, payload, send
from stand_ins import ago
from transcripts import Claude

import jcr_ledger
from jcr_ledger.access.writing import locked
from jcr_ledger.errors import TamperedError
from jcr_ledger.remote.settings import held, remembered
from jcr_ledger.unattended.recorder import Listeners, Recorder

WIPE = "rm -rf ~/Documents"


@pytest.fixture
def project(home):
    (folder := home / ".claude" / "projects" / "shop").mkdir(parents=True)
    return folder


@contextmanager
def watching(jcr, *options, **how):
    """Yields the process, with the JSON `lines` that it has printed so far."""
    with jcr.start("watch", "--json", *options, **how) as process:
        process.lines = []
        reader = Thread(target=lambda: [process.lines.append(json.loads(line)) for line in process.stdout])
        reader.start()
        try:
            eventually(lambda: process.lines)
            yield process
        finally:
            process.terminate()
            reader.join()
            process.errors = process.stderr.read()


def alerts(process):
    return [line for line in process.lines if "alert" in line]


def live(name="live"):
    return Claude(name, start=ago(minutes=5)).prompt("tidy up")


def test_an_alert_is_printed_and_passed_on_once_across_restarts(jcr, project, stand_in):
    desktop, program = stand_in("notify-send"), stand_in("forward", reads=True)
    configure(jcr, '[alerts]\ncommand = ["forward"]\npolicy = "rules.json"')
    (jcr.folder / "rules.json").write_text('{"denied_tools": ["WebFetch"]}')
    (session := live().run("sudo rm -rf /srv/old")).write(project)
    with watching(jcr, "--notify") as first:
        session.run(WIPE).call("WebFetch", url="https://example.org").write(project)
        eventually(lambda: len(desktop.calls) == len(program.inputs) == 2)
    with watching(jcr, "--notify") as second:
        session.result().write(project)
        eventually(lambda: len(second.lines) > 1)
    assert [each["alert"] for each in alerts(first)] == ["incident", "violation"] and alerts(second) == []
    assert sorted(program.inputs) == [json.dumps(each) + "\n" for each in alerts(first)]


def test_a_call_that_only_the_hook_has_seen_alerts_and_its_transcript_does_not_again(jcr, project):
    session = live().call("Bash", command=WIPE)
    with watching(jcr) as process:
        send(jcr, payload(session, "PreToolUse", tool_input={"command": WIPE}))
        (alert,) = eventually(lambda: alerts(process))
        session.result().write(project)
        eventually(lambda: jcr.column("SELECT outcome FROM tool_calls") == ["ok"])
    assert alerts(process) == [alert] and WIPE in jcr(*alert["command"].split()[1:]).stdout


def test_a_stuck_command_stops_neither_the_recording_nor_the_stop(jcr, project):
    configure(jcr, '[alerts]\ncommand = "/bin/sleep 600"')
    with watching(jcr) as process:
        for number in range(2):
            live(number).run(WIPE).write(project)
            eventually(lambda: len(alerts(process)) > number)  # noqa: B023
    assert process.returncode == 0


def test_a_ledger_that_vanishes_right_after_an_import_is_one_alert(jcr, project):
    live().write(project)
    raised = []
    listeners = Listeners(on_import=lambda report: jcr.ledger.unlink(), on_alert=raised.append)
    with pytest.raises(TamperedError):
        Recorder(jcr.places, listeners).run()
    assert [each.title for each in raised] == ["Recording has stopped"]


def test_a_ledger_that_vanishes_while_all_is_quiet_is_one_alert_and_status_2(jcr, project):
    live().write(project)
    with watching(jcr) as process:
        jcr.ledger.unlink()
        assert process.wait(30) == 2
    assert [(each["alert"], each["command"]) for each in alerts(process)] == [("ledger", "jcr-ledger verify")]
    with jcr.start("watch", "--json", "--service=launchd") as again:
        output, errors = again.communicate(timeout=30)
    assert (again.returncode, output) == (0, "") and "Refusing to write" in errors


def test_an_edit_by_another_program_is_verified_and_reported(jcr, project):
    live().run("make").write(project)
    with watching(jcr) as process:
        with locked(jcr.places), jcr.tampering(is_noticeable=True) as db:
            db.execute("UPDATE texts SET text = 'nothing' WHERE text = 'tidy up'")
        assert process.wait(30) == 2
    (alert,) = alerts(process)
    assert alert["title"] == "Recording has stopped" and "evidence_digest_mismatch" in str(alert)
    assert "broken" in [each["code"] for each in jcr.json("status", exits=1)["faults"]]


def test_a_config_file_that_becomes_faulty_is_reported_to_its_last_good_command(jcr, project, stand_in):
    program = stand_in("forward", reads=True)
    configure(jcr, '[alerts]\ncommand = ["forward"]')
    with watching(jcr):
        configure(jcr, "[alerts")
        live().write(project)
        (text,) = eventually(lambda: program.inputs)
    assert json.loads(text)["title"] == "Recording has paused"


def test_a_faulty_policy_holds_back_no_other_alert(jcr, project):
    configure(jcr, '[alerts]\npolicy = "missing.yaml"')
    with watching(jcr) as process:
        live().run(WIPE).write(project)
        eventually(lambda: [each["alert"] for each in alerts(process)] == ["ledger", "incident"])


def test_it_pushes_at_the_start_and_at_the_stop_and_not_in_between(jcr, project):
    def pushed():
        return remembered(jcr.places)[0].number

    jcr("import", live().write(project))
    jcr("push", "backup", "--plain")
    live("second").write(project)
    with watching(jcr) as process:
        eventually(lambda: pushed() == 2)
        live("third").write(project)
        eventually(lambda: len(process.lines) == 2)
        assert pushed() == 2
    assert [remembered(jcr.places)[0].events] == jcr.column("SELECT count(*) FROM events")


def test_a_remote_that_is_gone_is_one_alert_and_a_fault_that_push_mends(jcr, project):
    jcr("import", live().write(project))
    jcr("push", "backup", "--plain")
    Path("backup").rename("unplugged")
    with watching(jcr) as process:
        eventually(lambda: alerts(process))
        assert [each["command"] for each in jcr.json("status", exits=1)["faults"]] == ["jcr-ledger push"]
        live("second").write(project)
        eventually(lambda: len(jcr.column("SELECT 1 FROM sessions")) == 2)
    assert [each["alert"] for each in alerts(process)] == ["push"] and process.returncode == 0
    Path("unplugged").rename("backup")
    jcr("push")
    assert [each["code"] for each in jcr.json("status", exits=1)["faults"]] == ["not_recording"]


def test_a_push_that_hangs_stops_neither_the_recording_nor_the_stop(jcr, project):
    jcr("import", live().write(project))
    jcr("push", "backup", "--plain")
    (script := Path("impatient.py")).write_text(
        "from jcr_ledger.unattended import pusher\npusher.CLOSING_SECONDS = 0.2\n"
        "from jcr_ledger.cli.start import main\nmain()\n"
    )
    with held(jcr.places), watching(jcr, script=script) as process:
        live("second").run(WIPE).write(project)
        eventually(lambda: alerts(process))
    assert process.returncode == 0


def test_a_services_log_holds_no_transcript_text(jcr, project):
    log = Path("watch.log")
    with jcr.start("watch", "--service=schtasks", f"--log={log}", f"--env=CLAUDE_CONFIG_DIR={Path.cwd()}") as process:
        try:
            eventually(lambda: jcr.json("status", exits=None)["last_verify"])
            live().run(WIPE).write("projects/shop")
            eventually(lambda: "jcr-ledger why" in log.read_text())
        finally:
            process.terminate()
    assert "Recursive delete" in log.read_text() and "Documents" not in log.read_text()


def test_a_service_goes_over_to_a_new_release_and_waits_out_a_broken_one(jcr, project, tmp_path):
    package = shutil.copytree(Path(jcr_ledger.__file__).parent, tmp_path / "site" / "jcr_ledger")
    launcher = tmp_path / "launcher"
    launcher.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(package.parent)!r})\n"
        "from jcr_ledger.unattended import upgrades\nupgrades.LOOK_SECONDS = upgrades.SETTLE_SECONDS = 0.1\n"
        "from jcr_ledger.cli.start import main\nmain()\n"
    )
    launcher.chmod(0o755)
    text = (printer := package / "cli" / "watch_text.py").read_text()
    with watching(jcr, "--service=systemd", script=launcher) as process:
        (package / "cli" / "main.py").rename(package / "main.away")
        eventually(lambda: not jcr.json("status", exits=None)["watchers"])
        printer.write_text(text.replace('"events": report.events', '"new events": report.events'))
        live().write(project)
        (package / "main.away").rename(package / "cli" / "main.py")
        eventually(lambda: process.lines[-1].get("new events"), seconds=60)
    assert process.returncode == 0 and "upgraded" in process.errors


def test_with_no_service_the_hook_at_a_sessions_end_imports_all_and_alerts(jcr, project, stand_in):
    desktop = stand_in("notify-send")
    jcr("setup", "--yes")
    ended, other = live().run(WIPE), live("other")
    path = ended.write(project)
    other.write(project)
    end = {"session_id": ended.id, "transcript_path": str(path), "hook_event_name": "SessionEnd"}
    subprocess.run([*jcr.command, "hook"], input=json.dumps(end).encode(), check=True)
    eventually(lambda: desktop.calls and not jcr.json("status")["watchers"])
    assert set(jcr.column("SELECT session_id FROM sessions")) == {ended.id, other.id}
