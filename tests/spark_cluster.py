"""A Spark master and two workers, on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seaweed import free_ports

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Cluster:
    def __init__(self, folder, port, page_port):
        self.folder, self.master, self._page = (
            folder,
            f"spark://127.0.0.1:{port}",
            f"http://127.0.0.1:{page_port}/json/",
        )
        self.environment = {"SPARK_CONF_DIR": str(folder), "SPARK_LOCAL_IP": "127.0.0.1"}

    def status(self):
        with _DIRECT.open(self._page, timeout=10) as response:
            return json.load(response)

    def tasks(self):
        """For each application, the executor of each task."""
        logs = sorted(self.folder.glob("events/*"), key=lambda path: path.stat().st_mtime_ns)
        events = ([json.loads(line) for line in path.read_text().splitlines()] for path in logs)
        return [
            [e["Task Info"]["Executor ID"] for e in each if e["Event"] == "SparkListenerTaskEnd"] for each in events
        ]


@contextmanager
def _daemon(spark_home, cluster, name, main, *arguments):
    command = [spark_home / "bin" / "spark-class", main, "--host", "127.0.0.1", *map(str, arguments)]
    settings = {"SPARK_HOME": str(spark_home), "SPARK_DAEMON_MEMORY": "256m", "PYSPARK_PYTHON": sys.executable}
    options = {"env": os.environ | cluster.environment | settings, "cwd": cluster.folder, "start_new_session": True}
    with (
        (cluster.folder / f"{name}.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def running(spark_home, folder):
    port, page_port, *worker_pages = free_ports(4)
    cluster = Cluster(folder, port, page_port)
    (folder / "events").mkdir()
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.master.rest.enabled": "false",
        "spark.local.dir": folder,
        "spark.executor.memory": "600m",
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.sql.shuffle.partitions": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
        "spark.cores.max": 2,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.eventLog.dir": (folder / "events").as_uri(),
    }
    (folder / "spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    with ExitStack() as stack:
        master = ("org.apache.spark.deploy.master.Master", "--port", port, "--webui-port", page_port)
        processes = [stack.enter_context(_daemon(Path(spark_home), cluster, "master", *master))]
        for page in worker_pages:
            worker = ("org.apache.spark.deploy.worker.Worker", "--cores", 1, "--memory", "1g", "--webui-port", page)
            worker += ("--work-dir", folder / f"worker-{page}")
            processes.append(stack.enter_context(_daemon(Path(spark_home), cluster, page, *worker, cluster.master)))
        yield _once_ready(cluster, processes)


def _once_ready(cluster, processes):
    deadline = time.monotonic() + 240
    while time.monotonic() < deadline and all(each.poll() is None for each in processes):
        with suppress(OSError, ValueError):
            if cluster.status()["aliveworkers"] == 2:
                return cluster
        time.sleep(0.5)
    logs = "\n".join(path.read_text()[-1500:] for path in cluster.folder.glob("*.log"))
    raise RuntimeError(f"Spark did not start:\n{logs}")
