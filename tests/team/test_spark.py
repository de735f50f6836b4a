"""`--spark`, on a real master with two workers. Spark is slow to start, so one test does all that needs it."""

import shutil
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

import pytest
import spark_cluster
from histories import fork_of
from remotes import flip_a_byte
from seaweed import free_ports
from teams import reckless
from transcripts import START

from jcr_ledger.errors import InputError

pytestmark = pytest.mark.skipif(
    not (find_spec("pyspark") and shutil.which("java")), reason="it needs Java, and pyspark from the `spark` extra"
)

# One view of each way in which they are defined.
QUERY = """
    SELECT 'a' AS kind, ledger, session_id AS name, title AS said, tool_calls AS n, cost_usd AS cost FROM sessions
    UNION ALL SELECT 'b', ledger, session_id, copied_from, seq, NULL FROM timeline WHERE ledger <> :name
    UNION ALL SELECT 'c', ledger, session_id, call_id, seq, NULL FROM tool_calls
    UNION ALL SELECT 'd', ledger, holder, status, seq, NULL FROM authority
    UNION ALL SELECT 'e', ledger, verdict, text, events, NULL FROM ledgers
    ORDER BY 1, 2, 3, 5
"""
REFUSED = [
    "SELECT * FROM text.`{private}`",
    "CREATE TEMPORARY VIEW v USING text OPTIONS (path '{private}')",
    "INSERT OVERWRITE DIRECTORY '{made}' USING csv SELECT 1",
    "WITH a AS (SELECT 1) INSERT OVERWRITE DIRECTORY '{made}' USING csv SELECT * FROM a",
    "SELECT (SELECT max(x) FROM (SELECT TRANSFORM (1) USING 'touch {made}' AS x))",
    "SELECT reflect('java.lang.Math', 'abs', -1)",
    "SELECT java_method('java.lang.Math', 'abs', -1) AS a",
    "SELECT try_reflect('java.lang.Math', 'abs', -1) AS a",
    "SELECT * FROM nothing",
    "SELEC 1",
]


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    with spark_cluster.running(Path(find_spec("pyspark").origin).parent, tmp_path_factory.mktemp("spark")) as cluster:
        for name, value in cluster.environment.items():
            monkeypatch.setenv(name, value)
        yield cluster


def _without_times(document):
    return [{**each, "pushed_at": None} for each in document["ledgers"]]


def test_collect_and_query_give_what_they_give_on_one_machine(three, team, cluster):
    from jcr_ledger.team.folder import TeamFolder
    from jcr_ledger.team.spark import query_on_spark, session
    from jcr_ledger.team.views import Snapshot

    shutil.copytree(three.remote, team.remote)
    team.identity = three.identity
    team.push(
        "with-a-copy", reckless("quiet"), fork_of(reckless(), START + timedelta(days=9)).prompt("On"), text=["--plain"]
    )
    flip_a_byte(min(shutil.copytree(team.remote / "runner", team.remote / "damaged").glob("record/*")))
    alone = team.lead.json("collect", team.remote, "-o", "alone", "--identity", team.identity, exits=1)

    spark = ("--spark", cluster.master)
    assert _without_times(team.lead.json(*team.collecting(), *spark, exits=1)) == _without_times(alone)
    (executors,) = cluster.tasks()
    assert len(executors) == 5 and len(set(executors)) == 2
    assert team.rows(QUERY, "-p", "name", "desk", *spark) == team.rows(QUERY, "-p", "name", "desk")

    private, made = Path("private.txt").absolute(), Path("made").absolute()
    private.write_text("not for queries")
    # These are refused before a worker is needed.
    with session("local[1]") as spark:
        for sql in REFUSED:
            with pytest.raises(InputError):
                query_on_spark(spark, Snapshot(TeamFolder(team.folder)), sql.format(private=private, made=made), {})
    assert not made.exists()


@pytest.mark.parametrize("address", ["127.0.0.1:{port}", "127.0.0.1"])
def test_a_master_that_is_not_there_is_an_error_at_once(three, address):
    master = f"spark://{address.format(port=free_ports(1)[0])}"
    assert (
        "no master answers"
        in three.lead("query", "--team", three.folder, "SELECT 1", "--spark", master, exits=2).stderr
    )
