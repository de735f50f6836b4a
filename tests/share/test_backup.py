import shutil
from pathlib import Path

import pytest
from histories import shop, views, write_shop
from transcripts import Claude


@pytest.fixture
def jcr(jcr):
    jcr("import", write_shop())
    jcr("backup", "saved")
    return jcr


def test_a_backup_verifies_on_another_machine_and_holds_no_secret_key(jcr, new_jcr):
    elsewhere = new_jcr()
    elsewhere("verify", "--ledger", "saved/ledger.db", "--checkpoint", "saved/ledger.checkpoint")
    elsewhere("verify", "--ledger", "saved/ledger.db", exits=3)
    assert sorted(path.name for path in Path("saved").iterdir()) == ["ledger.checkpoint", "ledger.db", "ledger.vkey"]
    assert Path("saved/ledger.vkey").read_text() == jcr("checkpoint", "--key").stdout


def test_a_backup_is_replaced_only_on_request_and_never_by_a_broken_ledger(jcr):
    sound = Path("saved/ledger.db").read_bytes()
    assert "--force" in jcr("backup", "saved", exits=2).stderr
    jcr("backup", jcr.folder, "--force", exits=2)
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = 'edited'")
    assert "broken" in jcr("backup", "saved", "--force", exits=2).stderr
    assert Path("saved/ledger.db").read_bytes() == sound


def test_moving_the_whole_home_to_a_new_machine_needs_nothing(jcr, new_jcr):
    moved = new_jcr()
    shutil.copytree(jcr.folder, moved.folder, dirs_exist_ok=True)
    assert moved.json("import", "transcripts")["events"] == 0
    assert moved.json("verify")["trust_events"] == []


def test_restoring_an_older_backup_takes_trust(jcr):
    late = Claude("late").prompt("After the backup").write()
    jcr("import", late)
    shutil.copy("saved/ledger.db", jcr.ledger)
    jcr("import", late, exits=2)
    jcr("trust", "--yes")
    assert jcr.json("import", late)["files"]["new"] == 1
    assert jcr.json("verify")["trust_events"][0]["reason"] == "replaced"


def test_with_the_keys_lost_history_stays_and_nothing_counts_twice(jcr, new_jcr):
    restored = new_jcr()
    shutil.copy("saved/ledger.db", restored.ledger)
    restored("trust", "--yes")
    report = restored.json("import", "transcripts")
    assert (report["files"]["read_anew"], report["rewritten"]) == (4, [])
    assert views(restored) == views(jcr)
    assert restored.json("diff", shop()[0].id)["verdict"] == "identical"
    restored("verify", "--checkpoint", "saved/ledger.checkpoint")


def test_a_setting_copies_each_new_checkpoint(jcr, tmp_path):
    jcr.places.config.write_text(f"checkpoint_copies = '{tmp_path / 'synced'}'\n")
    jcr("import", Claude("new").prompt("Hello").write())
    (copy,) = Path("synced").iterdir()
    assert copy.read_text("utf-8") == jcr("checkpoint").stdout
    jcr("verify", "--checkpoint", copy)
