import json
import os
import random
import shutil
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from captures import configure, eventually, payload, send, spooled, views
from filelock import FileLock, Timeout
from transcripts import Claude, Codex

from jcr_ledger.access.writing import locked
from jcr_ledger.capture import watcher
from jcr_ledger.sources.discovery import discover, discover_changes


@pytest.fixture(autouse=True)
def _quick_ticks_and_no_sweeps(monkeypatch):
    """After the first sweep only notifications can show a change, unless a test says otherwise."""
    monkeypatch.setattr(watcher, "TICK_SECONDS", 0.1)
    monkeypatch.setattr(watcher, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(watcher, "MIN_REST_SECONDS", 3600)


@pytest.fixture
def project(home):
    return home / ".claude" / "projects" / "shop"


@contextmanager
def watched(jcr, *paths):
    reports, errors = [], []
    with watcher.watching(jcr.places, list(map(str, paths)), reports.append, errors.append):
        eventually(lambda: reports or errors)
        yield reports, errors


def calls(jcr):
    return jcr.column("SELECT count(*) FROM tool_calls")[0]


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_folders_that_appear_later_are_picked_up(jcr, home, project):
    with watched(jcr) as (_, errors):
        Claude().prompt("go").run("ls").write(project)
        Codex().prompt("go").run("pwd").write(home / ".codex" / "sessions" / "2026" / "03" / "02")
        eventually(lambda: calls(jcr) == 2)
    assert errors == []


def test_a_folder_that_is_replaced_is_watched_again(jcr, project):
    Claude().prompt("go").run("ls").write(project)
    with watched(jcr):
        shutil.rmtree(project.parent)
        later = Claude("later").prompt("go").run("ls")
        later.write(project)
        eventually(lambda: calls(jcr) == 2)
        append(project / later.file_name, b"".join(later.run("pwd").lines()[-2:]))
        eventually(lambda: calls(jcr) == 3)


def test_a_change_costs_work_for_that_file_only(jcr, project):
    for number in range(20):
        Claude(f"idle {number}").prompt("hello").write(project)
    live = Claude().prompt("go")
    path = live.write(project)
    with watched(jcr) as (reports, _):
        append(path, b"".join(live.run("ls").lines()[-2:]))
        eventually(lambda: len(reports) == 2)
    assert +reports[1].files == {"appended": 1}


def test_a_subagent_in_a_new_folder_is_found(jcr, project):
    parent = Claude().prompt("go")
    child = parent.delegate("a1", "look").run("ls")
    parent.write(project)
    with watched(jcr):
        child.write(project)
        eventually(lambda: jcr.column("SELECT agent_id FROM tool_calls WHERE tool = 'Bash'") == ["a1"])


def test_a_named_file_is_followed(jcr):
    live = Claude().prompt("go")
    path = live.write()
    with watched(jcr, path):
        append(path, b"".join(live.run("ls").lines()[-2:]))
        eventually(lambda: calls(jcr) == 1)


def test_a_rewrite_that_keeps_size_and_time_is_noticed(jcr, project):
    path = Claude().prompt("go").run("rm -r data").write(project)
    with watched(jcr) as (reports, _):
        before, content = path.stat(), path.read_bytes()
        with path.open("r+b") as file:
            file.write(content.replace(b"rm -r data", b"ls -l data"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (path.stat().st_size, path.stat().st_mtime_ns) == (before.st_size, before.st_mtime_ns)
        eventually(lambda: reports[-1].rewritten)
    assert jcr.column("SELECT text FROM timeline WHERE removed") == ['{"command":"rm -r data"}']


def test_a_file_that_is_slowly_copied_over_itself_is_waited_for(jcr, project):
    live = Claude().prompt("go").run("rm a").run("rm b")
    path = live.write(project)
    with watched(jcr) as (reports, _):
        path.write_bytes(b"")
        for line in live.run("ls").lines():
            time.sleep(0.15)
            append(path, line)
        eventually(lambda: calls(jcr) == 3)
    assert not any(report.rewritten for report in reports)
    assert jcr.column("SELECT max(version) FROM versions") == [1]


def test_a_file_that_stays_shorter_is_a_rewrite(jcr, project, monkeypatch):
    monkeypatch.setattr(watcher, "SETTLE_SECONDS", 0.2)
    live = Claude().prompt("go").run("rm a")
    path = live.write(project)
    with watched(jcr) as (reports, _):
        path.write_bytes(live.lines()[0])
        eventually(lambda: reports[-1].rewritten)


def test_a_half_written_line_waits_for_its_end(jcr, project):
    live = Claude().prompt("go")
    path = live.write(project)
    call, result = live.run("ls").lines()[-2:]
    with watched(jcr):
        append(path, call + result[:40])
        eventually(lambda: jcr.column("SELECT outcome FROM tool_calls") == ["no_result"])
        append(path, result[40:])
        eventually(lambda: jcr.column("SELECT outcome FROM tool_calls") == ["ok"])
    assert jcr.rows("SELECT * FROM damaged_lines") == []


def test_it_waits_for_another_writer_and_passes_over_a_file_that_vanished(jcr, project):
    project.mkdir(parents=True)
    with watched(jcr) as (_, errors):
        with locked(jcr.places):
            gone = Claude("gone").prompt("go").run("pwd").write(project)
            Claude().prompt("go").run("ls").write(project)
            time.sleep(0.4)
            gone.unlink()
        eventually(lambda: calls(jcr) == 1)
    assert errors == []


def test_an_idle_watcher_leaves_the_ledger_to_others(jcr, project):
    Claude().prompt("go").run("ls").write(project)
    with watched(jcr):
        assert "Waiting" not in jcr("import", Codex().prompt("go").run("pwd").write()).stderr
    assert calls(jcr) == 2


def test_idle_sweeps_open_neither_the_ledger_nor_a_file(jcr, project, monkeypatch):
    Claude().prompt("go").write(project)
    (project / "notes.jsonl").write_text('{"not": "a transcript"}\n')
    sweeps = []
    monkeypatch.setattr(watcher, "MIN_REST_SECONDS", 0)
    monkeypatch.setattr(watcher, "REST_PER_SWEEP", 0)
    with watched(jcr) as (_, errors):
        monkeypatch.setattr(watcher, "discover", lambda roots: sweeps.append(1) or discover(roots))
        monkeypatch.setattr(watcher, "load_privacy", lambda path: errors.append("an import began"))
        eventually(lambda: len(sweeps) > 2)
    assert errors == []


def test_without_notifications_sweeps_find_the_changes(jcr, project, monkeypatch):
    def refuse(*paths, **options):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watcher.watchfiles, "watch", refuse)
    monkeypatch.setattr(watcher, "MIN_REST_SECONDS", 0.1)
    project.mkdir(parents=True)
    with watched(jcr) as (reports, errors):
        eventually(lambda: reports)
        Claude().prompt("go").run("ls").write(project)
        eventually(lambda: calls(jcr) == 1)
    assert len(errors) == 1 and "watch limit" in errors[0]


def test_a_faulty_config_file_pauses_it(jcr, project):
    with watched(jcr) as (_, errors):
        configure(jcr, "[redaction\n")
        Claude().prompt("about ORDER-1234").write(project)
        eventually(lambda: errors)
        configure(jcr, "[redaction]\npatterns = ['ORDER-\\d+']\n")
        (title,) = eventually(lambda: jcr.column("SELECT title FROM sessions"))
    assert title.startswith("about [custom:") and "config.toml" in errors[0]


def test_the_spool_is_imported_and_emptied(jcr):
    live = Claude().call("Bash", command="ls")
    with watched(jcr):
        send(jcr, payload(live, "PreToolUse", tool_input={"command": "ls"}))
        eventually(lambda: calls(jcr) == 1 and not spooled(jcr))


def test_changes_are_discovered_as_a_whole_walk_would(project):
    parent = Claude().prompt("go")
    parent.delegate("a1", "look").write(project)
    parent.write(project)
    for name in (f"{parent.id}/tool-results/shot.png", "notes.md", "node_modules/x/log.jsonl", "my.db.spool/a.jsonl"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("x")
    whole = discover([str(project)]).candidates
    changed = [*filter(Path.is_file, project.resolve().rglob("*")), project / "vanished.jsonl"]
    assert discover_changes([str(project)], changed).candidates == whole
    assert len(whole) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_reports_and_stops_cleanly(jcr, project, number):
    live = Claude().prompt("go")
    live.write(project)
    with jcr.start("watch", "--json") as process:
        first = json.loads(process.stdout.readline())
        process.send_signal(number)
        assert process.communicate(timeout=30)[1].endswith("Stopped.\n")
    assert (process.returncode, first["sessions"]) == (0, [live.id])


def test_it_refuses_a_ledger_that_lost_its_pinned_events(jcr):
    jcr("import", Claude().prompt("go").write())
    jcr.ledger.unlink()
    with jcr.start("watch") as process:
        assert "Refusing to write" in process.communicate(timeout=30)[1]
    assert process.returncode == 2


def test_killed_at_random_it_ends_with_the_views_of_one_import(jcr, new_jcr, project):
    chance, live = random.Random(5), Claude()
    for turn in range(240):
        live.prompt(f"step {turn}").call("Write", file_path=f"/srv/shop/{turn}.txt", content="x" * 200).result()
        live.run(f"make {turn}").say("Done.")
    content, path = b"".join(live.lines()), Claude().write(project)
    written = 0
    for _ in range(6):
        with jcr.start("watch") as process:
            process.stderr.readline()
            for _ in range(chance.randint(25, 75)):
                piece = content[written : written + chance.randint(1, 3000)]
                append(path, piece)
                written += len(piece)
                time.sleep(0.02)
            # The lock shows when an import is under way, which is when a kill can do harm.
            eventually(lambda: _is_importing(jcr, path))
            time.sleep(chance.uniform(0, 0.03))
            process.kill()
    append(path, content[written:])
    with watched(jcr) as (_, errors):
        eventually(lambda: calls(jcr) == 480)
    once = new_jcr()
    shutil.copytree(jcr.places.trust, once.places.trust, ignore=lambda _, names: set(names) - {"privacy.key"})
    once("import", path)
    assert errors == [] and views(jcr) == views(once)
    assert jcr.column("SELECT count(*) FROM versions")[0] > 2
    assert jcr.column("SELECT DISTINCT version FROM versions") == [1]
    assert jcr.json("verify")["verdict"] == "anchored"


def _is_importing(jcr, path):
    os.utime(path)
    lock = FileLock(f"{jcr.ledger}.lock")
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True
