"""Rotating the ledger's own key."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from jcr_ledger.store.database import open_for_writing
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.keys import Keys
from jcr_ledger.trust.notes import read_checkpoint
from jcr_ledger.trust.pins import pin_path

# Ends the process, with no cleaning up, just before its Nth flush or rename. Each durable change lies between two.
DIES = """
import os, sys
from jcr_ledger.cli.main import run
left = int(sys.argv.pop())
def deadly(real):
    def call(*arguments):
        global left
        left -= 1
        return real(*arguments) if left else os._exit(9)
    return call
os.fsync, os.replace = deadly(os.fsync), deadly(os.replace)
run()
"""


def secrets_in(jcr):
    return (jcr.places.trust / "signing.key").read_bytes().split()


def is_anywhere(jcr, secret):
    return any(secret in path.read_bytes() for path in jcr.folder.rglob("*") if path.is_file())


def append_with(jcr, keys, intent):
    """Add a key event as someone with `keys`, and no access to the pin, could."""
    with closing(open_for_writing(jcr.ledger)) as db:
        checkpoint = read_checkpoint(jcr("checkpoint").stdout)
        writer = Writer(db, keys, checkpoint, lambda note: None, None)
        writer.append_key_event(intent, {})
        writer.commit()


def test_what_the_old_key_signed_still_verifies(jcr, new_jcr, grow):
    grow()
    (old,) = secrets_in(jcr)
    Path("old").write_bytes(jcr("checkpoint").stdout_bytes)
    Path("old.vkey").write_bytes(jcr("checkpoint", "--key").stdout_bytes)
    jcr("pack", "last", "-o", "old.jcrpack")
    for _ in range(2):
        key = jcr.json("rotate-key")["key"]
        grow()
    assert key == jcr.json("checkpoint")["key"] != Path("old.vkey").read_text("ascii").strip()
    assert not is_anywhere(jcr, old)
    assert jcr.json("verify", "--checkpoint", "old")["trust_events"] == []
    jcr("verify", "old.jcrpack")
    assert len(jcr.json("public-keys", "-o", "public.json")["kids"]) == 3
    new_jcr()("verify", "old.jcrpack", "--keyring", "public.json")
    new_jcr()("verify", "--ledger", jcr.ledger, "--checkpoint", "old", "--keyring", "old.vkey")


@pytest.mark.parametrize("intent", ["key", "trust"])
def test_the_old_key_can_sign_nothing_later(jcr, grow, intent):
    grow()
    stolen = Keys.load(jcr.places.trust)
    jcr("rotate-key")
    append_with(jcr, stolen, intent)
    assert "untrusted_key" in jcr.json("verify", exits=1)["failure_codes"]
    grow(exits=2)


def test_a_new_key_needs_the_old_ones_handover(jcr, new_jcr, grow):
    grow()
    Path("old").write_bytes(jcr("checkpoint").stdout_bytes)
    append_with(jcr, Keys.load(new_jcr().places.trust), "key")
    report = new_jcr().json("verify", "--ledger", jcr.ledger, "--checkpoint", "old", exits=1)
    assert report["failure_codes"] == ["invalid_handover"]


def test_a_pin_read_before_a_rotation_still_vouches(jcr, grow):
    grow()
    pin = pin_path(jcr.places).read_bytes()
    jcr("rotate-key")
    jcr("rotate-key")
    pin_path(jcr.places).write_bytes(pin)
    assert jcr.json("verify")["verdict"] == jcr.json("replay", "last")["verification"]["verdict"] == "anchored"
    grow()


def test_another_ledger_under_the_same_keys_hands_over_at_its_next_write(jcr, grow):
    other = ["--ledger", "other.db"]
    grow()
    grow(*other)
    (old,) = secrets_in(jcr)
    assert jcr.json("rotate-key")["ledgers_on_old_keys"] == 1
    jcr("rotate-key")
    assert jcr.json("verify", *other)["verdict"] == "anchored"
    assert "Nothing was changed" in jcr("trust", *other).stdout
    grow(*other)
    assert jcr.json("verify", *other)["trust_events"] == []
    assert len(secrets_in(jcr)) == 1 and not is_anywhere(jcr, old)


def test_a_ledger_that_does_not_verify_keeps_its_key(jcr, grow):
    assert "no ledger" in jcr("rotate-key", exits=2).stderr
    grow()
    before = secrets_in(jcr)
    with jcr.tampering() as db:
        db.execute("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)")
    jcr("rotate-key", exits=2)
    assert secrets_in(jcr) == before


def test_a_rotation_killed_at_any_step_leaves_a_ledger_that_verifies_and_rotates(jcr, new_jcr, grow):
    grow()
    (old,) = secrets_in(jcr)
    for step in count(1):
        copy = new_jcr()
        shutil.copytree(jcr.folder, copy.folder, dirs_exist_ok=True)
        environment = {**os.environ, "JCR_HOME": str(copy.folder)}
        ended = subprocess.run(
            [sys.executable, "-c", DIES, "rotate-key", str(step)], env=environment, capture_output=True
        )
        assert ended.returncode in (0, 9), ended.stderr
        assert copy.json("verify")["verdict"] == "anchored"
        copy("rotate-key")
        grow(into=copy)
        assert copy.json("verify")["trust_events"] == []
        assert len(secrets_in(copy)) == 1 and not is_anywhere(copy, old)
        if ended.returncode == 0:
            break
    assert step > 6
