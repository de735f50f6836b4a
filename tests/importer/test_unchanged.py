"""An import with nothing new loads next to nothing, says the same, and misses no change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from captures import configure, payload, send
from transcripts import Claude

import jcr_ledger
from jcr_ledger.importer.unchanged import Inputs
from jcr_ledger.trust.pins import pin_path

SLOW = ("click", "cryptography", "sqlite3", "msgspec")


@pytest.fixture
def transcript(home):
    return Claude().prompt("go").run("make a").write(home / ".claude" / "projects" / "shop")


def run(jcr, *arguments):
    """What it printed, and whether it did without click."""
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *jcr.command[1:], *arguments], capture_output=True, text=True
    )
    notes = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
    is_quick = not any(f" {name}\n" in done.stderr for name in SLOW)
    return (done.returncode, done.stdout, notes), is_quick


@pytest.mark.parametrize("arguments", [[], ["--json"], ["home/.claude", "--ledger", "é \\ other.db", "--json"]])
def test_the_second_import_is_quick_and_prints_what_a_full_one_does(jcr, home, transcript, arguments):
    (transcript.parent / "notes.jsonl").write_text('{"not": "a transcript"}\n')
    (transcript.parent / "empty.jsonl").touch()
    run(jcr, "import", *arguments)
    quick, is_quick = run(jcr, "import", *arguments)
    (note,) = jcr.places.trust.glob("state/*/unchanged.json")
    assert is_quick and str(home) not in note.read_text()
    note.write_text("[")
    assert run(jcr, "import", *arguments) == (quick, False)


def _rewrite_in_place(jcr, path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"make a", b"make b"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _edit_ledger(jcr, path):
    with jcr.tampering() as db:
        db.execute("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)")


CHANGES = {
    "a rewrite that keeps size and time": _rewrite_in_place,
    "a new transcript": lambda jcr, path: Claude("new").prompt("go").write(path.parent / "below"),
    "a linked folder": lambda jcr, path: (path.parent / "link").symlink_to(
        Claude("new").prompt("go").write("far").parent
    ),
    "a client's first folder": lambda jcr, path: (path.parents[3] / ".codex" / "sessions").mkdir(parents=True),
    "a spooled line": lambda jcr, path: send(jcr, payload(Claude().call("Bash"), "PreToolUse")),
    "a config file": lambda jcr, path: configure(jcr, "[prices.mine]\ninput = 1\noutput = 2"),
    "an edited ledger": _edit_ledger,
    "a deleted ledger": lambda jcr, path: jcr.ledger.unlink(),
    "a deleted pin": lambda jcr, path: pin_path(jcr.places).unlink(),
    "another privacy key": lambda jcr, path: (jcr.places.trust / "privacy.key").write_text("00" * 32),
    "an erasure": lambda jcr, path: jcr("erase", "last", "--yes"),
    "a new price table": lambda jcr, path: Path("packages", "genai_prices-99.dist-info").mkdir(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_is_not_taken_after(jcr, transcript, monkeypatch, change):
    Path("packages").mkdir()
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path("packages").absolute())])
    jcr("import")
    jcr("verify")
    assert "nothing new" in Inputs(jcr.places, []).known_answer("text")
    CHANGES[change](jcr, transcript)
    assert Inputs(jcr.places, []).known_answer("text") is None


def test_it_is_not_taken_after_a_change_to_a_reader(jcr, transcript):
    package = shutil.copytree(Path(jcr_ledger.__file__).parent, "jcr_ledger")
    run(jcr, "import")
    assert run(jcr, "import")[1]
    with Path(package, "clients", "claude_code", "reader.py").open("a") as file:
        file.write("\n")
    assert not run(jcr, "import")[1]


def test_an_error_is_reported_every_time(jcr):
    Path("barren").mkdir()
    for _ in range(2):
        assert run(jcr, "import", "barren")[0][0] == 2
