"""The ledger and the remote of release 0.2.0, which every later one must open whole. Never write them afresh."""

import json
import shutil

import pytest
from format_1 import install_pinned
from format_2 import ERASED_VALUE, FOLDER, facts_of
from histories import leaky, stored_bytes

FACTS = json.loads((FOLDER / "facts.json").read_bytes())


@pytest.fixture
def remote():
    return shutil.copytree(FOLDER / "remote", "remote")


def test_the_ledger_verifies_and_shows_what_it_did(jcr, remote):
    install_pinned(jcr, FOLDER)
    report = jcr.json("verify", "--checkpoint", FOLDER / "earlier.checkpoint", "--remote", remote)
    assert report["verdict"] == "anchored" and {each["kind"] for each in report["erasures"]} == {"session", "value"}
    assert all(FACTS.values()) and facts_of(jcr) == FACTS


def test_the_ledger_is_written_to_and_pushed_on(jcr, new_jcr, remote):
    install_pinned(jcr, FOLDER)("import", leaky(ERASED_VALUE, "later").write())
    assert ERASED_VALUE.encode() not in stored_bytes(jcr)
    jcr("push", remote, "--name", "laptop", "--recipient", (FOLDER / "identity.txt").read_text().split()[3])
    clone = new_jcr()
    clone("clone", remote, "--identity", FOLDER / "identity.txt")
    assert facts_of(clone) == facts_of(jcr) != FACTS


def test_the_remote_is_cloned(jcr, remote):
    jcr("clone", remote, "--identity", FOLDER / "identity.txt")
    jcr("verify", "--checkpoint", FOLDER / "earlier.checkpoint")
    assert facts_of(jcr) == FACTS


def test_the_remote_is_cloned_without_its_text(jcr, remote):
    jcr("clone", remote)
    assert jcr.json("verify")["profiles"]["evidence"]["status"] == "not_checked"
    assert facts_of(jcr)["token_usage"] == FACTS["token_usage"]
