"""`collect` and `query` on Apache Spark. Every machine must see the team's folder at one path, and have jcr-ledger."""

import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.team.columns import layout, tables, view_names
from jcr_ledger.team.fetching import Collected, Fetcher
from jcr_ledger.team.views import LEDGER_COLUMNS, Snapshot, definition

WORKER_SECONDS = 120
_CONNECT_SECONDS = 10
_SETTINGS = {
    "spark.app.name": "jcr-ledger",
    # Its pages would show queries to anyone who can reach this machine.
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.runSQLOnFiles": "false",
    # What spills to a worker's disk is then unreadable once the query ends.
    "spark.io.encryption.enabled": "true",
}
_TYPES = {"TEXT": "STRING", "INTEGER": "BIGINT", "REAL": "DOUBLE"}
# They call any Java method.
_REFLECTING = ("reflect", "try_reflect", "java_method")


@contextmanager
def session(master: str) -> Iterator[SparkSession]:
    hosts = _reachable_hosts(master)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        settings = {**_SETTINGS, "spark.master": master, "spark.sql.warehouse.dir": Path(scratch).as_uri()}
        if master.startswith("local") or (hosts and set(hosts) <= {"127.0.0.1", "localhost"}):
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
        try:
            with SparkSession.builder.config(map=dict(settings)).getOrCreate() as spark:
                if hosts:
                    _wait_for_a_worker(spark, master)
                yield spark
        except (Py4JError, PySparkException) as error:
            hint = " Spark needs Java 17 or later." if "JAVA_GATEWAY_EXITED" in str(error) else ""
            raise LedgerError(f"Spark at {master}: {_cause(error)}.{hint}") from None


def _reachable_hosts(master: str) -> list[str]:
    """Those of a standalone master. Spark itself would try for a minute, and then not say what was wrong."""
    if not master.startswith("spark://"):
        return []
    addresses = [urlsplit(f"//{each}") for each in master.removeprefix("spark://").split(",")]
    for each in addresses:
        with suppress(OSError, ValueError):
            if each.hostname and each.port:
                socket.create_connection((each.hostname, each.port), _CONNECT_SECONDS).close()
                return [str(address.hostname) for address in addresses]
    raise LedgerError(f"--spark {master}: no master answers there. It is given as spark://HOST:PORT.")


def _wait_for_a_worker(spark: SparkSession, master: str) -> None:
    """Spark would wait for ever."""
    deadline, context = time.monotonic() + WORKER_SECONDS, _java(spark).sparkContext()
    # The driver is one of them.
    while context.getExecutorMemoryStatus().size() < 2:
        if time.monotonic() > deadline:
            raise LedgerError(f"Spark at {master}: no worker was free within {WORKER_SECONDS} seconds.")
        time.sleep(0.2)


def _java(spark: SparkSession) -> Any:
    return spark._jsparkSession


def _cause(error: Exception) -> str:
    """The last line of a worker's traceback, or else the first that is not the bridge's own."""
    whole = str(error)
    in_worker = re.findall(r"^[\w.]+Error: .*", whole, re.MULTILINE) if "Traceback" in whole else []
    lines = [line.strip(": ") for line in whole.splitlines() if line.strip() and "occurred while calling" not in line]
    return str((in_worker[-1:] or lines or [type(error).__name__])[0]).rstrip(".;")[:500]


def on_spark(master: str, folder: Path, start: Callable[[], Fetcher], names: Sequence[str]) -> list[Collected]:
    """A task for each ledger. Workers use their own AWS credentials and read the identity's file: no secret is sent."""
    if not names:
        return []
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".spark-") as sign, session(master) as spark:
        task = partial(_task, Path(sign.name), layout(), start)
        return spark.sparkContext.parallelize(names, len(names)).flatMap(task).collect()


def _task(sign: Path, drivers_layout: str, start: Callable[[], Fetcher], name: str) -> list[Collected]:
    if not sign.exists():
        raise LedgerError(f"{socket.gethostname()} does not share the folder {sign.parent}")
    if layout() != drivers_layout:
        raise LedgerError(f"{socket.gethostname()} has another release of jcr-ledger")
    return start()(name)


def query_on_spark(
    spark: SparkSession, snapshot: Snapshot, sql: str, values: Mapping[str, str]
) -> tuple[list[str], Iterator[Sequence[Any]]]:
    """The user's own SQL, in Spark's dialect: its column names and rows."""

    def scan_of(name: str, files: Sequence[Path], schema: str | None = None) -> str:
        paths = (re.sub(r"[][*?{}\\]", r"\\\g<0>", each.as_posix()) for each in files)
        reader = spark.read.schema(schema) if schema else spark.read
        reader.parquet(*(f"file:{each}" for each in paths)).createOrReplaceTempView(name)
        return name

    shared_scan = cache(lambda name, path: scan_of(f"shared_{name}", [path]))
    # Each view costs a look at all of its files, so only those that the query may name are made.
    for view in (each for each in view_names() if each in sql.lower()):
        columns = (f"`{name}` {_TYPES[kind]}" for name, kind in tables()[view].columns.items())
        own = scan_of(f"{view}_files", snapshot.files(view), ", ".join(["ledger STRING", *columns]))
        shared = {name: shared_scan(name, path) for name, path in snapshot.shared_files(view).items()}
        spark.sql(definition(view, own, shared)).createOrReplaceTempView(view)
    if "ledgers" in sql.lower():
        shape = ", ".join(f"{name} {kind}" for name, kind in LEDGER_COLUMNS.items())
        rows = [(*row.values(),) for row in snapshot.ledger_rows()]
        spark.createDataFrame(rows, shape).createOrReplaceTempView("ledgers")
    try:
        frame = _checked(spark, sql, values)
        return frame.columns, iter(frame.toLocalIterator(prefetchPartitions=True))
    except PySparkException as error:
        raise InputError(f"SQL error: {_cause(error)}.") from None


def _checked(spark: SparkSession, sql: str, values: Mapping[str, str]) -> Any:
    state = _java(spark).sessionState()
    # Spark runs any other statement as soon as it is handed one.
    try:
        state.sqlParser().parseQuery(sql)
    except PySparkException:
        state.sqlParser().parsePlan(sql)
        raise InputError("`query` only reads: use one SELECT.") from None
    frame = spark.sql(sql, dict(values))
    plan = frame._jdf.queryExecution().analyzed().treeString()
    if re.search(rf"\bScriptTransformation\b|\b({'|'.join(_REFLECTING)})\(", plan):
        raise InputError("`query --team` reads the team's views, and runs no script or Java method.")
    return frame
