"""A team of many ledgers: `collect`, `report --team`, a query and the team page.

    python benchmarks/team.py CORPUS [LEDGERS]

CORPUS is imported and pushed once, encrypted, and its objects are linked under LEDGERS names (100 by default). Each is
then fetched and verified in full. Since one session counts once, the copies' sessions and steps are given ids of
their own in the Parquet files before the reports. Each ledger takes about 40 MB of disk and 3 seconds of one core.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen

import pyarrow
from measuring import OURS, megabytes_in, ours, scratch_environment
from pyarrow import compute, parquet


def show(label: str, job: Callable[[], object], rounds: int = 5) -> None:
    def once() -> tuple[float, float]:
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        job()
        seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    seconds, processor = map(median, zip(*(once() for _ in range(rounds)), strict=True))
    print(f"| {label} | {seconds:.2f} | {f'{processor:.2f}' if processor > 0.005 else ''} |", flush=True)


def make_sessions_distinct(team: Path) -> None:
    for number, home in enumerate(team.glob("ledgers/*")):
        for path in home.glob("tables-*/*.parquet"):
            table = parquet.ParquetFile(path).read()
            for column in {"session_id", "forked_from", "step_key"} & set(table.column_names):
                ids = compute.binary_join_element_wise(pyarrow.scalar(str(number)), table[column], "-")
                table = table.set_column(table.schema.get_field_index(column), column, ids)
            parquet.write_table(table, path, compression="zstd")
    shutil.rmtree(team / "shared")


def time_page(home: Path, team: Path) -> None:
    command = [*OURS, "serve", "--team", str(team), "--no-open", "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Popen(command, env=scratch_environment(home), stdout=PIPE, stderr=PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            show("The team page", lambda: opener.open(url).read())
        finally:
            server.terminate()


def time_reports(home: Path, team: Path) -> None:
    def ask(sql: str) -> list[dict[str, object]]:
        return json.loads(ours(home, "query", "--team", team, "--json", sql).output)

    (busy,) = ask("SELECT ended_at FROM sessions ORDER BY tool_calls DESC LIMIT 1")
    for options in (("--since", "all"), ("--since", "all", "--by", "day"), ("--since", busy["ended_at"])):
        label = f"`report --team {' '.join(map(str, options))}`"
        show(label, lambda options=options: ours(home, "report", "--team", team, *options))
    show(
        "`query --team`, refusals by ledger",
        lambda: ask("SELECT ledger, countif(outcome = 'denied') FROM tool_calls GROUP BY 1"),
    )
    time_page(home, team)
    print(ask("SELECT count(DISTINCT ledger) AS ledgers, count(*) AS sessions, sum(tool_calls) AS calls FROM sessions"))


def main(corpus: Path, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, remote, team, key = (Path(scratch, name) for name in ("home", "remote", "team", "key.txt"))
        ours(home, "import", corpus)
        ours(home, "keygen", "--age", key)
        ours(home, "push", remote, "--name", "machine-0", "--recipient", key.read_text().split()[3])
        for number in range(1, count):
            shutil.copytree(remote / "machine-0", remote / f"machine-{number}", copy_function=os.link)

        def collect() -> None:
            ours(home, "collect", remote, "-o", team, "--identity", key)

        print(f"| {count} ledgers | Seconds | Processor seconds |\n|---|---|---|")
        show("The first `collect`", collect, rounds=1)
        show("`collect` with nothing new", collect)
        record = {"type": "user", "sessionId": "more", "uuid": "1", "message": {"role": "user", "content": "More"}}
        (home / "more.jsonl").write_text(json.dumps(record) + "\n")
        ours(home, "import", home / "more.jsonl")
        ours(home, "push")
        show("`collect` with one more turn in one ledger, whose sessions all have", collect, rounds=1)
        make_sessions_distinct(team)
        show("Comparing ledgers that share nothing", collect, rounds=1)
        time_reports(home, team)
        sizes = (megabytes_in(remote), megabytes_in(team, "ledger.db"), megabytes_in(team, "*.parquet"))
        print(
            "MB for each ledger: {:.1f} on the remote, {:.1f} as a copy, {:.1f} as Parquet".format(
                *(each / count for each in sizes)
            )
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 100)
