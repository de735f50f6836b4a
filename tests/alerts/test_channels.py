"""Alerts reach the desktop and the user's command as data, and neither can hold anything up."""

import json
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from captures import configure, eventually
from manual import ROOT, blocks

from jcr_ledger.alerts import delivery, desktop
from jcr_ledger.alerts.alert import Alert
from jcr_ledger.alerts.channels import NOTIFICATIONS_A_MINUTE, Channels, command_fault

HOSTILE = """-u x "; $(touch pwned) `touch pwned` '); <b>&\\n <!channel> \x1b[2J\0 é"""
ALERT = Alert("key", "incident", "Recursive delete", HOSTILE, ("why", "e1"), None, "s1")
POWERSHELL = shutil.which("pwsh")


def send(jcr, *alerts, desktop=None, is_set_up=False, seconds=30):
    errors = []
    channels = Channels(jcr.places, desktop, is_set_up, errors.append)
    for alert in alerts:
        channels.send(alert)
    channels.close(seconds)
    return errors


def use_command(jcr, command):
    configure(jcr, f"[alerts]\ncommand = {json.dumps(command)}\n")


@pytest.mark.parametrize("form", [lambda path: [str(path), "one two"], lambda path: f"{path} 'one two'"])
def test_the_command_gets_each_alert_on_standard_input_only(jcr, stand_in, tmp_path, form):
    program = stand_in("forward", reads=True)
    use_command(jcr, form(program.path))
    assert send(jcr, ALERT, ALERT) == []
    assert program.calls == [["one two"]] * 2
    assert [json.loads(each)["evidence"] for each in program.inputs] == [HOSTILE] * 2
    assert not list(tmp_path.rglob("pwned"))


def test_a_stuck_command_is_stopped_with_its_children_and_later_alerts_go_out(jcr, monkeypatch):
    monkeypatch.setattr(delivery, "LIMIT_SECONDS", 1.5)
    monkeypatch.setattr(delivery, "TURN_SECONDS", 0.05)
    use_command(jcr, "/bin/sleep 600 & echo $! >> children; wait")
    # Larger than a pipe holds, and nothing reads it.
    errors = send(jcr, *[ALERT._replace(evidence="x" * 200_000)] * 3)
    assert errors == ["The alert command failed: it was stopped after 1.5 seconds."]
    children = (jcr.folder / "children").read_text().split()
    assert len(children) == 3
    eventually(lambda: not any(map(_is_running, children)))


def _is_running(pid):
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_a_failing_command_is_remembered_until_it_works(jcr, stand_in):
    use_command(jcr, ["forward"])
    assert "could not be started" in jcr("watch", "--test-alert", exits=2).stderr
    assert "alert_command" in [each["code"] for each in jcr.json("status", exits=1)["faults"]]
    stand_in("forward")
    jcr("watch", "--test-alert")
    assert command_fault(jcr.places) is None


def test_notify_send_gets_text_that_is_neither_an_option_nor_markup(jcr, stand_in):
    program = stand_in("notify-send")
    send(jcr, ALERT, desktop=True)
    ((*_, end_of_options, title, body),) = program.calls
    assert (end_of_options, title) == ("--", "jcr-ledger: Recursive delete")
    assert "&lt;b&gt;&amp;\\\\n" in body and "\x1b" not in body and body.endswith("\njcr-ledger why e1")


@pytest.mark.parametrize(
    ("option", "setting", "is_set_up", "shown"),
    [(None, None, False, 0), (None, None, True, 1), (None, "false", True, 0), (True, "false", False, 1)],
)
def test_the_option_goes_before_the_config_file_and_that_before_setup(jcr, stand_in, option, setting, is_set_up, shown):
    program = stand_in("notify-send")
    configure(jcr, f"[alerts]\ndesktop = {setting}" if setting else "")
    send(jcr, ALERT, desktop=option, is_set_up=is_set_up)
    assert len(program.calls) == shown


def test_a_burst_is_cut_short_on_the_desktop_but_a_failure_gets_through(jcr, stand_in):
    program = stand_in("notify-send")
    send(jcr, *[ALERT] * 20, Alert("key", "ledger", "Stopped", "why", ("status",), None), desktop=True)
    titles = sorted(each[-2].removeprefix("jcr-ledger: ") for each in program.calls)
    assert titles == ["More alerts", *["Recursive delete"] * (NOTIFICATIONS_A_MINUTE - 1), "Stopped"]
    assert sum("jcr-ledger report --since 1d" in each[-1] for each in program.calls) == 1


@pytest.mark.parametrize(("program", "data_words"), [("osascript", 2), ("powershell.exe", 0)])
def test_a_scripts_source_is_the_same_for_every_alert(program, data_words):
    one, other = (desktop.notification(program, "Title", text, "more") for text in (HOSTILE, "plain"))
    size = len(one.command) - data_words
    assert one.command[:size] == other.command[:size] and one != other


@pytest.mark.skipif(not POWERSHELL, reason="PowerShell (pwsh) is not installed")
def test_powershell_parses_the_toast_and_reads_the_text_unchanged(tmp_path):
    launch = desktop.notification("powershell.exe", "Title", HOSTILE, "more")
    script = f"$ErrorActionPreference = 'Stop'; [void][scriptblock]::Create($env:TOAST); {desktop.READ_NOTE}; "
    done = subprocess.run(
        [POWERSHELL, *launch.command[1:-1], script + "$note | ConvertTo-Json -EscapeHandling EscapeNonAscii"],
        input=launch.input,
        capture_output=True,
        env={**os.environ, "PATH": os.defpath, "TOAST": launch.command[-1], "POWERSHELL_TELEMETRY_OPTOUT": "1"},
        check=True,
    )
    assert json.loads(done.stdout) == json.loads(launch.input)
    assert not list(tmp_path.rglob("pwned"))


def test_the_manuals_webhook_posts_an_alert_as_plain_text(jcr):
    posts = []

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.end_headers()

    page = ROOT / "docs" / "alerts.md"
    (script,), (config,) = blocks(page, "python"), [each for each in blocks(page, "toml") if "chat.py" in each]
    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        configure(jcr, config.replace("https://chat.example.com", url).replace("python3", sys.executable))
        Path(jcr.folder, "chat.py").write_text(script)
        assert send(jcr, ALERT) == []
    ((path, message),) = posts
    assert path.startswith("/hooks/") and "jcr-ledger why e1" in message["text"]
    assert "touch pwned" in message["text"] and "<!channel>" not in message["text"]
