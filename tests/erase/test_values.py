"""An erased value stays out of the spool and the ledger, and nobody writes on without the key that knows it."""

import base64
import json
import sys
from pathlib import Path
from subprocess import PIPE
from urllib.parse import quote

import pytest
from captures import eventually, payload, send, spooled
from histories import LEAK, assert_gone, leaky, stored_bytes, write_shop
from transcripts import Claude


@pytest.fixture
def jcr(jcr):
    jcr("import", leaky().write())
    return jcr


def unlock():
    return payload(leaky(), "PreToolUse", call=f"toolu_{1:024}", tool_input={"command": f"unlock {LEAK} now"})


def test_the_hook_does_not_spool_it(jcr):
    jcr("erase", "--value", LEAK, "--yes")
    send(jcr, unlock())
    assert b"unlock [erased] now" in spooled(jcr)
    assert_gone(jcr)


def test_a_proxy_that_is_already_running_does_not_spool_it(jcr):
    echo = "import sys\nfor line in sys.stdin: print(line, end='', flush=True)"
    with jcr.start("proxy", "--", sys.executable, "-c", echo, stdin=PIPE) as proxy:

        def call(number):
            params = {"name": "unlock", "arguments": {"code": LEAK, "try": f"number-{number}"}}
            message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            print(json.dumps(message), file=proxy.stdin, flush=True)
            assert LEAK in proxy.stdout.readline()
            eventually(lambda: spooled(jcr).count(b"number-%d" % number) == 2)

        call(1)
        jcr("erase", "--value", LEAK, "--yes")
        call(2)
        assert_gone(jcr)


def test_a_value_that_is_not_there_yet_is_kept_out_on_a_yes(jcr):
    value = "amber-tiger-fig"
    checkpoint = jcr("checkpoint").stdout
    assert "Add --yes" in jcr("erase", "--value", value).stderr
    assert jcr("checkpoint").stdout == checkpoint
    assert "leave it out" in jcr("erase", "--value", value, "--yes").stderr
    jcr("import", leaky(value, "later").write())
    assert value.encode() not in stored_bytes(jcr)


@pytest.mark.parametrize("prefix", ["", "a", "ab", "kim:"])
def test_it_goes_from_urls_and_base64_too(jcr, prefix):
    value = "amber tiger/fig&plum"
    encoded = base64.b64encode(f"{prefix}{value}!".encode()).decode()
    jcr("import", Claude().run(f"open /?q={quote(value, safe='')}", f"sent {encoded}").write())
    jcr("erase", "--value", value, "--yes")
    assert b"tiger%2Ffig" not in stored_bytes(jcr) and encoded[8:24].encode() not in stored_bytes(jcr)


@pytest.mark.parametrize("replacement", [None, "ab" * 32])
def test_a_lost_privacy_key_stops_writers_until_trust_has_said_what_that_costs(jcr, replacement):
    jcr("erase", "--value", LEAK, "--yes")
    key = jcr.places.trust / "privacy.key"
    key.write_text(replacement) if replacement else key.unlink()

    send(jcr, unlock())
    for command in (["import", leaky(name="later").write()], ["reread"], ["erase", "last", "--yes"]):
        assert "privacy key" in jcr(*command, exits=2).stderr
    assert_gone(jcr)

    assert "1 erased value can no longer be kept out" in jcr("trust", input="n\n", exits=2).stderr
    jcr("import", write_shop(), exits=2)
    jcr("trust", "--yes")
    assert jcr.json("verify")["trust_events"][0]["reason"] == "new_privacy_key"
    jcr("erase", "--value", LEAK, "--yes")
    send(jcr, unlock())
    jcr("import", leaky(name="later").write())
    assert_gone(jcr)


def test_putting_the_privacy_key_back_needs_no_trust(jcr):
    key = (jcr.places.trust / "privacy.key").rename("aside.key")
    jcr("import", write_shop(), exits=2)
    Path(key).replace(jcr.places.trust / "privacy.key")
    jcr("import", write_shop())


def test_an_erased_session_stays_erased_without_the_privacy_key(jcr):
    jcr("erase", "last", "--yes")
    (jcr.places.trust / "privacy.key").unlink()
    jcr("trust", "--yes")
    session = leaky().prompt("A new question")
    session.records.append({"type": "last-prompt", "lastPrompt": f"The door code is {LEAK}", "sessionId": session.id})
    jcr("import", session.write())
    assert_gone(jcr)
    assert "A new question" in jcr.column("SELECT text FROM timeline")


def test_it_goes_from_a_path_that_was_put_together_from_parts(jcr):
    jcr("import", Claude(cwd="/srv/amber-tiger").prompt("Go").run("rm fig-plum.txt").write())
    assert "/srv/amber-tiger/fig-plum.txt" in jcr.column("SELECT path FROM file_changes")
    assert jcr.json("erase", "--value", "amber-tiger/fig-plum", "--yes")["sessions"] == {Claude().id: "value"}
    assert_gone(jcr, "tiger/fig-plum")
