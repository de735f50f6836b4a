import os
import shlex
import shutil
import sys

import pytest
from captures import AWS_KEY, configure, eventually
from format_1 import install_pinned
from stand_ins import ago
from transcripts import Claude, Codex

from jcr_ledger.capture.presence import present
from jcr_ledger.health import status


@pytest.fixture
def project(home):
    return home / ".claude" / "projects" / "shop"


@pytest.fixture
def healthy(jcr, project):
    Claude().prompt("go").run("make").write(project)
    jcr("setup", "--yes")
    jcr("status")
    return jcr


def faults(jcr):
    return {each["code"]: each["command"] for each in jcr.json("status", exits=None)["faults"]}


def mend(jcr, code):
    command = shlex.split(faults(jcr)[code])[1:]
    jcr("status", exits=1)
    jcr(*command, input="y\n")
    assert faults(jcr) == {}


def test_on_a_new_machine_nothing_is_recording_and_nothing_is_made(jcr, project):
    Claude().prompt("go").write(project)
    assert "1 session not yet imported" in jcr("status", exits=1).stdout and not jcr.folder.exists()
    mend(jcr, "not_recording")


def test_it_shows_each_client_and_what_is_open_on_one_screen(healthy, home, project):
    Codex(start=ago(hours=3)).prompt("go").run("rm -rf ~/Documents").write(home / ".codex" / "sessions")
    Claude("old").prompt("go").run("rm -rf ~/Music", f"AWS_ACCESS_KEY_ID={AWS_KEY}").write(project)
    healthy("import")
    healthy("verify")
    before = healthy.ledger.read_bytes()
    lines = [" ".join(line.split()) for line in healthy("status").stdout.splitlines()]
    assert len(lines) < 24 and "Last event Codex 3 hours ago" in lines and "Verified just now: anchored" in lines
    found = healthy.json("status")
    assert (found["incidents"], found["secrets"], found["sessions"], found["bytes"]) == (1, 1, 3, len(before))
    assert healthy.ledger.read_bytes() == before


def test_a_watcher_counts_only_while_it_lives(jcr):
    with jcr.start("watch") as process:
        try:
            eventually(lambda: jcr.json("status", exits=None)["ok"])
        finally:
            process.kill()
    assert list(faults(jcr)) == ["not_recording"]


def test_a_waiting_session_counts_once_and_is_a_fault_when_it_is_about_to_expire(healthy, project):
    session = Claude("new").prompt("go")
    session.delegate("a1", "look").write(project)
    path = session.write(project)
    (project / "notes.jsonl").write_text('{"not": "a transcript"}\n')
    (waiting,) = healthy.json("status")["waiting"]
    assert waiting["session_id"] == session.id
    os.utime(path, (0, ago(days=27).timestamp()))
    assert "It expires in 3 days" in healthy("status", exits=1).stdout
    mend(healthy, "expiring")
    assert healthy.json("status")["waiting"] == []


def test_a_watcher_that_leaves_a_session_waiting_is_a_fault(healthy, project, monkeypatch):
    with present(healthy.places, watches_clients=True):
        Claude("new").prompt("go").write(project)
        assert faults(healthy) == {}
        monkeypatch.setattr(status, "WATCHER_SECONDS", -1)
        mend(healthy, "behind")


def test_a_hook_that_was_taken_out_or_lost_its_python_is_a_fault(healthy, home):
    settings = home / ".claude" / "settings.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/gone/python"))
    mend(healthy, "hook")
    settings.write_text("{}")
    mend(healthy, "hook")


def test_a_watcher_that_a_fault_holds_up_is_not_said_to_record(healthy):
    with present(healthy.places, watches_clients=True):
        configure(healthy, "bad = [")
        assert healthy("status", exits=1).stdout.startswith("Recording  paused")
        assert not healthy.json("status", exits=1)["recording"]


def test_watch_names_only_the_clients_folders_that_are_there(healthy, project):
    with healthy.start("watch") as process:
        try:
            said = [process.stderr.readline().strip() for _ in range(2)]
        finally:
            process.kill()
    assert said == [f"Watching {project.parent}", "Watching for other clients' folders to appear"]


def test_a_hook_for_another_ledger_does_not_count(healthy):
    assert not healthy.json("status", "--ledger", "other.db", exits=1)["recording"]


@pytest.mark.parametrize("harm", ["delete", "roll back", "garble"])
def test_a_ledger_that_no_longer_matches_its_pin_is_a_fault(healthy, harm):
    shutil.copy(healthy.ledger, "earlier.db")
    healthy("import", Claude("later").prompt("go").write())
    healthy.ledger.unlink()
    if harm == "roll back":
        shutil.copy("earlier.db", healthy.ledger)
    elif harm == "garble":
        healthy.ledger.write_bytes(b"not a database" * 100)
    assert faults(healthy) == {"ledger": "jcr-ledger verify"} and "Fault" in healthy("status", exits=1).stdout


@pytest.mark.parametrize("lost", ["pins", "signing.key", "privacy.key"])
def test_a_lost_pin_or_key_is_mended_by_trust(healthy, lost):
    (healthy.places.trust / lost).rename("lost")
    mend(healthy, "ledger")


def test_a_ledger_of_the_first_release_is_brought_up_to_date_by_import(jcr):
    install_pinned(jcr)
    with present(jcr.places, watches_clients=True):
        mend(jcr, "upgrade")


def test_a_broken_verdict_stands_until_verify_passes(healthy):
    def retitle(old, new):
        with healthy.tampering() as db:
            db.execute("UPDATE texts SET text = ? WHERE text = ?", (new, old))

    retitle("go", "stop")
    healthy("verify", exits=1)
    retitle("stop", "go")
    mend(healthy, "broken")


def test_a_faulty_config_file_is_a_fault_and_no_error(healthy):
    configure(healthy, "[redaction")
    assert list(faults(healthy)) == ["config"] and "config.toml" in healthy("status", exits=1).stdout


def test_the_command_that_mends_a_named_ledger_names_it(healthy, tmp_path):
    named = ("--ledger", tmp_path / "my work.db")
    (fault,) = healthy.json("status", *named, exits=1)["faults"]
    healthy(*shlex.split(fault["command"])[1:], "--yes")
    healthy("status", *named)
