"""The trust folder remembers erasures, so that no older copy of the ledger undoes them."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from histories import LEAK, assert_gone, fork_of, leaky, stored_bytes, write_shop
from transcripts import START, Claude

ERASURES = [[leaky().id], ["--before", "2026-03-03"], ["--value", LEAK]]
LATER = START + timedelta(days=5)


def restore(jcr, folder="saved"):
    for suffix in ("-wal", "-shm"):
        Path(f"{jcr.ledger}{suffix}").unlink(missing_ok=True)
    shutil.copy(Path(folder, "ledger.db"), jcr.ledger)


def write_leaks():
    """A session with a side file, and a fork of it."""
    side = Path("leaks", leaky().id, "tool-results", "out.txt")
    side.parent.mkdir(parents=True)
    side.write_text(f"the code: {LEAK}\n", "utf-8")
    leaky().write("leaks")
    return fork_of(leaky(), LATER).prompt("Try another way").write("leaks").parent


@pytest.mark.parametrize("what", ERASURES)
@pytest.mark.parametrize("is_in_backup", [True, False])
def test_trust_applies_erasures_again_and_imports_keep_to_them(jcr, what, is_in_backup):
    leaks = write_leaks()
    jcr("import", Claude("other", start=LATER).prompt("Unrelated").write(), *([leaks] if is_in_backup else []))
    jcr("backup", "saved")
    jcr("import", leaks)
    jcr("erase", *what, "--yes")

    for _ in range(2):
        restore(jcr)
        jcr("import", leaks, exits=2)
        assert "applied again" in jcr("trust", "--yes").output
        assert LEAK.encode() not in stored_bytes(jcr)
        jcr("import", leaks)
        assert LEAK.encode() not in stored_bytes(jcr)
        assert {"Unrelated", "Try another way"} <= set(jcr.column("SELECT text FROM timeline"))
        assert jcr.json("verify")["verdict"] == "anchored"
    assert "Nothing was changed" in jcr("trust", "--yes").stdout


def test_what_the_session_did_after_the_erasure_is_imported_again(jcr):
    session = leaky()
    jcr("import", session.write())
    jcr("backup", "saved")
    jcr("import", session.say(f"Once more: {LEAK}").write())
    jcr("erase", "last", "--yes")
    restore(jcr)
    jcr("trust", "--yes")
    jcr("import", session.prompt("A new question").write())
    assert_gone(jcr)
    assert "A new question" in jcr.column("SELECT text FROM timeline")


def test_the_origin_of_an_erased_fork_stays_whole(jcr):
    session = Claude().prompt("The shared start")
    fork = fork_of(session, LATER).prompt(LEAK)
    jcr("import", session.write(), fork.write())
    jcr("backup", "saved")
    jcr("erase", fork.id, "--yes")
    restore(jcr)
    jcr("trust", "--yes")
    assert_gone(jcr)
    assert "The shared start" in jcr.column("SELECT title FROM sessions")


def test_a_value_cut_off_in_a_preview_goes_again(jcr):
    jcr("import", Claude().say("y" * 150 + LEAK).write(), "--evidence-policy", "digest-preview")
    jcr("backup", "saved")
    jcr("erase", "--value", LEAK, "--yes")
    restore(jcr)
    jcr("trust", "--yes")
    assert_gone(jcr)


def test_patterns_are_applied_again(jcr):
    jcr("import", leaky().write())
    jcr("backup", "saved")
    jcr.places.config.write_text("[redaction.patterns]\ndoor = 'quartz-\\w+-plum'\n")
    jcr("erase", "--patterns", "--yes")
    restore(jcr)
    jcr("trust", "--yes")
    assert_gone(jcr)


def test_putting_the_old_pin_back_too_does_not_hide_the_loss(jcr):
    jcr("import", leaky().write())
    jcr("backup", "saved")
    shutil.copytree(jcr.places.trust / "pins", "pins")
    jcr("erase", "last", "--yes")
    restore(jcr)
    shutil.copytree("pins", jcr.places.trust / "pins", dirs_exist_ok=True)
    assert "erasures" in jcr("import", write_shop(), exits=2).stderr
    jcr("trust", "--yes")
    assert_gone(jcr)


def test_a_backup_that_is_restored_to_another_path_loses_it_too(jcr):
    jcr("import", leaky().write())
    jcr("backup", "saved")
    jcr("erase", "last", "--yes")
    jcr("trust", "--ledger", "saved/ledger.db", "--yes")
    assert LEAK.encode() not in Path("saved/ledger.db").read_bytes()
    jcr("import", write_shop())


@pytest.mark.parametrize("what", ERASURES)
def test_starting_over_does_not_import_what_was_erased(jcr, what):
    leaks = write_leaks()
    jcr("import", leaks)
    jcr("erase", *what, "--yes")
    jcr.ledger.unlink()
    jcr("trust", "--yes")
    jcr("import", leaks)
    assert LEAK.encode() not in stored_bytes(jcr)
    assert "Try another way" in jcr.column("SELECT text FROM timeline")


def test_a_damaged_memory_is_named(jcr):
    jcr("import", leaky().write())
    jcr("backup", "saved")
    jcr("erase", "last", "--yes")
    restore(jcr)
    (batch,) = jcr.places.erasures.iterdir()
    batch.write_text("{")
    assert batch.name in jcr("trust", "--yes", exits=2).stderr
    jcr("import", write_shop(), exits=2)
