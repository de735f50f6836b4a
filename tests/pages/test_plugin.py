"""The plugin under a plain Datasette: permissions, other databases, CSV, and metadata.yml."""

import csv
import html
import io
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from datasette.app import Datasette
from datasette.utils import parse_metadata
from transcripts import Claude

from datasette_plugins.routes import PAGES
from jcr_ledger.derive.schema import all_definitions
from jcr_ledger.places import shipped

METADATA = parse_metadata(shipped("metadata.yml").read_text("utf-8"))
DESCRIBED = METADATA["databases"]["ledger"]


@pytest.fixture
def other(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.executescript("CREATE TABLE sessions (session_id, sum); INSERT INTO sessions VALUES ('abc', '=1+1')")
    return str(tmp_path / "other.db")


def paths(examples):
    parts = {"(?P<session>[^/]+)": examples.incident, "(?P<event>[^/]+)": examples.deletion}
    return ["/-/ledger" + re.sub(r"\(.*?\)", lambda part: parts[part[0]], path) for path in PAGES]


def test_every_page_works_under_plain_datasette_and_links_to_sql_that_runs(site, examples, other, monkeypatch):
    monkeypatch.setenv("JCR_HOME", str(examples.folder))
    get = site(Datasette([other, str(examples.ledger)], metadata=METADATA))
    assert "The record is intact" in get("/-/ledger/verify").text
    # A download needs a version of a file, and has tests of its own.
    for path in [path for path in paths(examples) if not path.endswith("/download")]:
        page = get(f"{path}?q=rm&path=/srv/shop/shop/tax.py").text
        if not path.endswith(("/news", "/text", "/export")):
            links = re.findall(r'href="(/ledger\?sql=[^"]+)"', page)
            assert links, path
            for link in links:
                get(html.unescape(link))
    assert f'href="/-/ledger/session/{examples.incident}"' in get("/ledger/sessions").text


def test_plain_datasette_leads_to_our_pages_and_opens_a_view_without_guesswork(site, examples, monkeypatch):
    get = site(Datasette([str(examples.ledger)], metadata=METADATA))
    assert 'href="-/ledger"' in get("/").text
    assert "Suggested facets" in get("/ledger/sessions?_size=10").text
    page = get("/ledger/sessions").text
    assert "Suggested facets" not in page and "6 rows" in page
    monkeypatch.setattr("datasette_plugins.quick_views.LARGE_BYTES", 0)
    assert "6 rows" not in get("/ledger/sessions").text


def test_other_databases_are_left_alone(site, examples, other):
    get = site(Datasette([other, str(examples.ledger)], metadata=METADATA))
    assert get("/other/sessions.csv").text.splitlines()[1] == "1,abc,=1+1"
    assert "/-/ledger/session" not in get("/other/sessions").text
    assert "sql.css" in get("/ledger").text and "sql.css" not in get("/other").text + get("/").text
    get("/-/ledger/in/other", 404)
    alone = site(Datasette([other]))
    assert "/-/ledger" not in alone("/other").text
    alone("/-/ledger", 404)


@pytest.mark.parametrize(
    "limit",
    [
        lambda allow: {"allow": allow},
        lambda allow: {"databases": {"ledger": {"allow": allow}}},
        lambda allow: {"databases": {"ledger": {"tables": {"timeline": {"allow": allow}}}}},
        lambda allow: {"databases": {"ledger": {"tables": {"chunks": {"allow": allow}}}}},
    ],
    ids=["instance", "database", "view", "table"],
)
def test_every_page_honours_datasettes_permissions(site, examples, limit):
    datasette = Datasette([str(examples.ledger)], metadata=limit({"id": "auditor"}))
    get = site(datasette)
    for path in paths(examples):
        assert "uploads" not in get(path, 403).text
    cookie = datasette.sign({"a": {"id": "auditor"}}, "actor")
    assert "uploads" in get(f"/-/ledger/session/{examples.incident}", headers={"cookie": f"ds_actor={cookie}"}).text


def test_a_ledger_under_another_name_and_a_base_url(site, examples, tmp_path):
    shutil.copy(examples.ledger, tmp_path / "my work.db")
    get = site(Datasette([str(tmp_path / "my work.db")], settings={"base_url": "/tools/"}))
    addresses = re.findall(r'(?:href|src|action|data-news)="(/[^"]*)"', get("/-/ledger").text)
    assert addresses and all(address.startswith("/tools/") for address in addresses)
    assert "Nothing vouches for this record" in get("/-/ledger/verify").text


@pytest.mark.parametrize("path", ["/ledger/tool_calls.csv?_stream=1&", "/ledger/tool_calls.csv?_dl=1&"])
def test_formulas_stay_text_in_a_views_csv(site, examples, hostile, path):
    rows = list(csv.DictReader(io.StringIO(site(examples)(f"{path}session_id={hostile.id}").text)))
    assert '\'=HYPERLINK("x", "y"),\n@SUM(1)' in [row["output"] for row in rows]


def test_formulas_stay_text_in_a_querys_csv(site, examples):
    sql = "SELECT '=1+1', '', -5, '-5 apples', ' @x', '\"+1', 'a,=b'"
    response = site(examples)("/ledger.csv", params={"sql": sql, "_header": "off"})
    assert list(csv.reader(io.StringIO(response.text))) == [["'=1+1", "", "-5", "'-5 apples", "' @x", '"+1', "a,=b"]]


def test_metadata_describes_every_view_and_table_and_only_real_columns(examples):
    names = {name for name, (kind, _) in all_definitions().items() if kind in ("view", "table")}
    assert set(DESCRIBED["tables"]) == names
    for name, described in DESCRIBED["tables"].items():
        assert described["description"]
        assert set(described.get("columns", ())) <= set(examples.column("SELECT name FROM pragma_table_info(?)", name))


def test_the_first_page_of_every_view(site, examples):
    get = site(examples)
    for name, (kind, _) in all_definitions().items():
        if kind == "view":
            assert DESCRIBED["tables"][name]["description"][:20] in html.unescape(get(f"/ledger/{name}").text)


ANSWERS = {
    "refusals": "sudo rsync",
    "deletions": "/srv/shop/public/uploads",
    "who_changed_a_file": "/srv/shop/shop/tax.py",
    "commands_containing": "git push --force",
    "approved_by_a_person": "rsync -a /mnt/backup",
    "ran_with_checks_off": "du -sh",
    "who_decides": "human_or_hook",
    "failing_tools": "Bash",
    "mcp_servers": "postgres",
    "hosts_contacted": "docs.python.org",
    "secrets_to_rotate": "[",
    "tokens_by_model": "claude-sonnet-4-5",
    "activity_by_day": "2026-12-18",
    "sessions_in_trouble": "Fix the one-cent error",
}


@pytest.mark.parametrize("name", DESCRIBED["queries"])
def test_each_canned_query_answers_its_question(site, examples, name):
    response = site(examples)(f"/ledger/{name}.json", params={"path": "tax.py", "text": "--force"})
    assert any(ANSWERS[name] in str(value) for row in response.json()["rows"] for value in row)


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/home/dev/shop/a.py", ["/home/[user]/shop/a.py"]),
        ("~/shop/a.py", ["/home/[user]/shop/a.py"]),
        ("C:\\Users\\dev\\shop\\a.py", ["/home/[user]/shop/a.py"]),
        ("./shop/a.py", ["/home/[user]/shop/a.py", "/srv/shop/a.py"]),
        ("a.py", ["/home/[user]/shop/a.py", "/srv/shop/a.py"]),
        ("/srv/shop/a.py", ["/srv/shop/a.py"]),
        ("", []),
    ],
)
def test_the_canned_query_takes_any_spelling_of_a_path(site, namesakes, path, found):
    response = site(namesakes)("/ledger/who_changed_a_file.json", params={"path": path, "_shape": "array"})
    assert sorted(row["path"] for row in response.json()) == found


@pytest.fixture(scope="module")
def namesakes(new_jcr, tmp_path_factory):
    jcr, session = new_jcr(), Claude(cwd="/home/dev/shop").prompt("Go").run("touch a.py data.py /srv/shop/a.py")
    jcr("import", session.write(tmp_path_factory.mktemp("transcripts")))
    return jcr


ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (f"{ENDLESS} SELECT hex(zeroblob(100)) FROM n", "over 1 MB"),
        (f"{ENDLESS} SELECT i FROM n WHERE i < 2000", "took too long"),
        ("SELECT nothing_of_that_name", "no such column"),
        ("DELETE FROM events", "must be a SELECT"),
    ],
)
def test_a_download_that_cannot_be_whole_is_refused(site, examples, sql, cause):
    get = site(Datasette([str(examples.ledger)], settings={"max_csv_mb": 1}))
    assert cause in get("/ledger.csv", 400, params={"sql": sql}).text


def test_a_download_needs_the_permission_that_its_query_does(site, examples):
    queries = {"open": "SELECT 1", "closed": {"sql": "SELECT 2", "allow": False}}
    metadata = {"databases": {"ledger": {"allow_sql": False, "queries": queries}}}
    get = site(Datasette([str(examples.ledger)], metadata=metadata))
    assert get("/ledger/open.csv").text.split() == ["1", "1"]
    for path in ("/ledger/closed.csv", "/ledger.csv?sql=SELECT+3", "/-/ledger/csv/ledger/?sql=SELECT+3"):
        get(path, 403)
