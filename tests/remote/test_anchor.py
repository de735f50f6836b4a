"""Someone has the real key and replaces the pin. Only the remote shows it."""

import shutil
from pathlib import Path

import pytest
from histories import leaky
from remotes import every_view, flip_a_byte, objects_in
from transcripts import Claude

from jcr_ledger.access.last_verify import last_verify
from jcr_ledger.remote import sending
from jcr_ledger.remote.storage import Storage


@pytest.fixture
def rolled_back(shop):
    """The ledger and its whole trust folder are put back as they were before the last push."""
    shop("push", "remote", "--plain", "--name", "laptop")
    shutil.copytree(shop.folder, "earlier")
    shop("import", leaky().write())
    shop("push")
    assert shop.json("verify", "--remote", "remote")["remote"][0]["pushes"] == 2
    shutil.rmtree(shop.folder)
    shutil.copytree("earlier", shop.folder)
    shop("verify")
    return shop


def codes(jcr, *options):
    return jcr.json("verify", "--remote", "remote", *options, exits=1)["failure_codes"]


def test_a_rollback(rolled_back):
    assert codes(rolled_back) == ["ledger_truncated"]
    said = rolled_back("push", exits=1).stderr
    assert "jcr-ledger clone" in said and "--name" in said


def test_a_forgery_that_is_longer(rolled_back):
    forged = Claude("forged").prompt("Nothing happened")
    for _ in range(20):
        forged.run("ls")
    rolled_back("import", forged.write())
    assert codes(rolled_back) == ["checkpoint_mismatch"]
    before = objects_in("remote")
    rolled_back("push", exits=1)
    rolled_back("push", "remote", "--plain", exits=1)
    assert objects_in("remote") == before


def test_a_new_name_goes_on_after_a_restore_and_does_not_hide_the_old(rolled_back, cloned):
    rolled_back("push", "remote", "--name", "laptop-2")
    rolled_back("push")
    assert codes(rolled_back) == ["ledger_truncated"]
    assert "--name" in rolled_back("verify", "--remote", "remote", exits=1).stdout
    rolled_back("verify", "--remote", "remote", "--name", "laptop-2")
    cloned("--name", "laptop-2")("verify")


def test_a_wholly_new_ledger(shop, new_jcr):
    shop("push", "remote", "--no-text", "--name", "laptop")
    forged = new_jcr()
    forged("import", leaky().write())
    assert codes(forged) == ["not_pushed"]
    assert codes(forged, "--name", "laptop") == ["invalid_signature"]
    assert "another ledger" in forged("push", "remote", "--no-text", "--name", "laptop", exits=1).stderr


def test_the_remote_anchors_a_ledger_that_has_no_pin(shop):
    shop("push", "remote", "--no-text")
    shutil.rmtree(shop.places.trust)
    shop("verify", exits=3)
    assert shop.json("verify", "--remote", "remote")["verdict"] == "anchored"


@pytest.mark.parametrize("harm", [Path.unlink, flip_a_byte], ids=["deleted", "changed"])
@pytest.mark.parametrize("number", [0, 1])
def test_a_harmed_checkpoint(shop, harm, number):
    shop("push", "remote", "--no-text")
    shop("import", leaky().write())
    shop("push")
    harm(objects_in("remote", "checkpoints/*")[number])
    assert codes(shop) == ["remote_damaged"]
    if number:
        assert "is damaged" in shop("push", exits=1).stderr


def test_lost_text_is_a_finding_and_can_be_sent_again(shop, cloned):
    shop("push", "remote", "--plain")
    objects_in("remote", "text/*/*")[0].unlink()
    said = shop("verify", "--remote", "remote", exits=1).stdout
    assert "--resend" in said and "the ledger is unchanged" in said
    assert last_verify(shop.places).verdict == "anchored"
    shop("push", "--resend")
    assert "lacks" not in shop("verify", "--remote", "remote").stdout
    assert every_view(cloned()) == every_view(shop)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["deleted", "cut"])
def test_lost_events_are_a_finding_until_another_name_has_them(shop, harm):
    shop("push", "remote", "--plain", "--name", "laptop")
    harm(objects_in("remote", "record/*")[0])
    assert codes(shop) == ["remote_incomplete"]
    shop("push", "remote", "--plain", "--name", "again")
    assert "laptop lacks 1 segment" in shop("verify", "--remote", "remote").stdout
    assert codes(shop, "--name", "laptop") == ["remote_incomplete"]


def test_an_erasure_that_is_pushed_meanwhile_is_no_gap(shop, monkeypatch):
    shop("push", "remote", "--plain", "--name", "laptop")
    listing = Storage.listing

    def overtaken(storage, name):
        monkeypatch.setattr(Storage, "listing", listing)
        before = listing(storage, name)
        shop("erase", "last", "--yes")
        shop("push")
        return {key: each for key, each in before.items() if key in listing(storage, name)}

    monkeypatch.setattr(Storage, "listing", overtaken)
    shop("verify", "--remote", "remote", "--name", "laptop")


def test_a_teammates_later_format_is_passed_over(shop, new_jcr, monkeypatch):
    shop("push", "remote", "--plain")
    monkeypatch.setattr(sending, "FORMAT", 2)
    (teammate := new_jcr())("import", "transcripts")
    teammate("push", "remote", "--plain", "--name", "newer")
    shop("verify", "--remote", "remote")
    assert "Upgrade" in teammate("verify", "--remote", "remote", exits=2).stderr


def test_a_remote_with_nothing_in_it_is_no_pass(shop):
    assert "no such folder" in shop("verify", "--remote", "remote", exits=2).stderr
    Path("remote").mkdir()
    assert "holds no ledger" in shop("verify", "--remote", "remote", exits=2).stderr


def test_an_emptied_remote_is_filled_again_only_on_request(shop, cloned):
    shop("push", "remote", "--plain", "--name", "laptop")
    shutil.rmtree("remote/laptop")
    assert "no longer holds" in shop("push", exits=1).stderr
    shop("push", "remote", "--plain")
    cloned()("verify")
