"""The audit pages, in a real Datasette."""

import asyncio
import re
from html import unescape
from pathlib import Path

import pytest
from transcripts import Claude

from datasette_plugins.server import make_datasette
from jcr_ledger.audit.policy import load_policy

MARKUP = "<img src=x onerror=alert(1)>"
KEY = "AKIA" + "Q3EGRZ7PXW2M5KTB"


@pytest.fixture
def session(jcr):
    session = Claude().prompt(f"Tidy {MARKUP}").call("Write", file_path=f"/etc/shop/{MARKUP}").refuse()
    session.run("cat deploy.ini", KEY).run(f"rm -rf /etc/shop '{MARKUP}'")
    jcr("import", session.write())
    return session


@pytest.fixture
def get(jcr, session):
    Path("policy.json").write_text('{"restricted_paths": ["/etc/"]}')
    with asyncio.Runner() as runner:
        datasette = make_datasette({"ledger": jcr.places}, load_policy(Path("policy.json"), jcr.places))
        runner.run(datasette.invoke_startup())

        def page(path, status=200):
            response = runner.run(datasette.client.get(path if path.startswith("/-/") else f"/-/ledger{path}"))
            assert response.status_code == status, response.text
            assert MARKUP not in response.text and KEY not in response.text
            return unescape(response.text)

        yield page


def test_the_home_page_leads_to_risks_refusals_and_secrets(get):
    home = get("")
    for kind, words in (
        ("risky", "rm -rf /etc/shop"),
        ("refused", f"/etc/shop/{MARKUP}"),
        ("secrets", "the output of Bash"),
    ):
        assert words in home.partition(f'id="{kind}"')[2]
        assert words in get(f"/attention?kind={kind}")
        assert words not in get(f"/attention?kind={kind}&skip=1")
    get("/attention?kind=other", 404)


def test_a_sessions_audit_leads_to_a_files_history(get, session):
    audit = get(f"/session/{session.id}/audit")
    assert "2 violations of policy.json" in audit
    history = get(re.search(r'href="([^"]*/file\?path=[^"]*onerror[^"]*)"', audit)[1])
    assert re.findall(r'class="tag ?\w*">([^<]+)', history.partition("Changes and attempts")[2]) == [
        "delete a folder above",
        "write",
    ]
    assert "No call is known" in get("/file?path=/nowhere")


def test_violations_show_in_the_timeline(get, session):
    assert get(f"/session/{session.id}").count(">restricted_path<") == 2


def test_the_audit_of_a_broken_session_is_not_clean(jcr, get, session):
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = replace(text, '/etc/', '/tmp/')")
    assert "The session is broken" in get(f"/session/{session.id}/audit")


def test_the_home_page_shows_a_call_once_and_a_servers_tool_by_name(jcr, get):
    other = Claude("other").prompt("Go").run("sudo rm -rf /srv/old")
    jcr("import", other.call("mcp__vault__fetch", name="deploy").result(KEY).write())
    home = get("")
    (row,) = [each for each in home.split('<a class="concern"') if "/srv/old" in each]
    assert re.findall(r'class="(?:tag warn|mono)">([^<]+)', row) == [
        "As root",
        "Recursive delete",
        "sudo rm -rf /srv/old",
    ]
    assert "the output of vault/fetch" in home and "mcp__" not in home


def test_routine_actions_are_counted_but_raise_no_alarm(jcr, get):
    other = Claude("other").prompt("Go").run("rm -rf build")
    jcr("import", other.write())
    home = get("")
    assert "rm -rf build" not in home and "routine call" in home
    assert "rm -rf build" in get("/attention?kind=routine")
    timeline = get(f"/session/{other.id}")
    assert ">Recursive delete<" in timeline and "data-problem" not in timeline
    assert "beyond routine ones" in get(f"/session/{other.id}/audit")
