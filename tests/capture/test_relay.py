"""A hook hands its payload to `watch` or an earlier hook. Whatever goes wrong there, the payload is still recorded."""

import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
import pytest
from captures import AWS_KEY, configure, eventually, payload, spooled
from transcripts import Claude

from jcr_ledger.capture import relay_server
from jcr_ledger.capture.relay import hand_over, socket_path
from jcr_ledger.capture.relay_server import taking_payloads
from jcr_ledger.folders import APP, conventional_folders

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
CALL = payload(Claude().call("Bash"), "PreToolUse", tool_input={"command": f"deploy ORDER-12 {AWS_KEY}"})


@pytest.fixture
def jcr(jcr, monkeypatch):
    """In a folder whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("JCR_HOME", folder)
        yield type(jcr)(folder)


def hook(jcr, sent=CALL):
    """Return whether it had to load the redactor."""
    command = [sys.executable, "-X", "importtime", *jcr.command[1:], "hook"]
    return b"privacy.redactor" in subprocess.run(command, input=json.dumps(sent).encode(), capture_output=True).stderr


def test_the_watcher_spools_the_same_line_with_the_newest_patterns(jcr):
    with taking_payloads(jcr.places):
        configure(jcr, "[redaction]\npatterns = ['ORDER-\\d+']\n")
        assert Path(socket_path(jcr.ledger)).stat().st_mode & 0o077 == 0
        assert not hook(jcr)
    assert not Path(socket_path(jcr.ledger)).exists() and hook(jcr)
    relayed, own = map(json.loads, spooled(jcr).splitlines())
    assert relayed["tool_input"] == own["tool_input"] and relayed.keys() == own.keys()
    assert b"ORDER" not in spooled(jcr) and AWS_KEY.encode() not in spooled(jcr)


@pytest.mark.parametrize("is_listening", [False, True])
def test_a_watcher_that_was_killed_or_hangs_is_done_without(jcr, is_listening):
    with socket.socket(socket.AF_UNIX) as left:
        left.bind(socket_path(jcr.ledger))
        if is_listening:
            left.listen()
        assert hook(jcr) and spooled(jcr).count(b"\n") == 1
    with taking_payloads(jcr.places):
        assert not hook(jcr)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the process through its socket")
def test_the_second_hook_stays_on_and_a_watcher_takes_over_from_it(jcr):
    path = Path(socket_path(jcr.ledger))
    assert hook(jcr) and not path.exists() and hook(jcr)
    eventually(lambda: hand_over(str(jcr.ledger), str(jcr.places.config.parent), b"{}"))
    assert not hook(jcr) and spooled(jcr).count(b"\n") == 3 and not jcr.ledger.exists()
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(path))
        pid = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    with taking_payloads(jcr.places):
        eventually(lambda: not Path(f"/proc/{pid}/cwd").exists())
        assert not hook(jcr)


def test_a_hook_that_stayed_on_ends_when_all_is_quiet(jcr, monkeypatch):
    monkeypatch.setattr(relay_server, "IDLE_SECONDS", 0.1)
    relay_server.stay_on(jcr.places)
    assert list(jcr.folder.iterdir()) == []


def test_it_takes_nothing_for_another_config_folder_or_that_starts_an_import(jcr, monkeypatch):
    def is_taken(folder=jcr.places.config.parent, **fields):
        return hand_over(str(jcr.ledger), str(folder), json.dumps(CALL | fields).encode())

    with taking_payloads(jcr.places), taking_payloads(jcr.places):
        assert not is_taken("/elsewhere") and not is_taken(hook_event_name="PreCompact") and not spooled(jcr)
        assert is_taken()
        monkeypatch.setattr(os, "getuid", lambda: -1)
        assert not is_taken()


@pytest.mark.parametrize("variables", [{}, {"XDG_DATA_HOME": "/data"}, {"XDG_CONFIG_HOME": ""}])
def test_the_usual_folders_are_those_of_platformdirs(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert conventional_folders() == (platformdirs.user_data_dir(APP), platformdirs.user_config_dir(APP))
