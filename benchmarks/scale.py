"""How time and memory grow: the same jobs on folders of different sizes.

    python benchmarks/scale.py FOLDER...

Each FOLDER holds `claude/projects` and `codex/sessions`. For the last one, reports, pages and queries are timed too.
"""

import json
import sqlite3
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen
from urllib.parse import quote

import yaml
from measuring import OURS, megabytes_in, ours, scratch_environment


def append_one_line(home: Path) -> float:
    """The median time to import one more line of a transcript."""
    path, times = home / "growing.jsonl", []
    for number in range(6):
        message = {"role": "user", "content": f"Line {number}"}
        record = {"type": "user", "sessionId": "growing", "uuid": str(number), "message": message}
        with path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        times.append(ours(home, "import", path).seconds)
    return median(times[1:])


def time_reports(home: Path) -> None:
    """Each must answer within a second over 2 million events. The last begins in the middle of a busy minute."""
    with closing(sqlite3.connect(f"{(home / 'jcr' / 'ledger.db').as_uri()}?mode=ro", uri=True)) as db:
        (busy,) = db.execute("SELECT ended_at FROM sessions ORDER BY tool_calls DESC").fetchone()
    everything = [("--since", "all", "--by", by) for by in ("repository", "day", "model", "client")]
    for options in ((), *everything, ("--since", busy)):
        seconds = median(ours(home, "report", *options).seconds for _ in range(5))
        print(f"{seconds:6.2f} s  report {' '.join(options)}", flush=True)


def routes(ledger: Path) -> Iterator[str]:
    with closing(sqlite3.connect(f"{ledger.as_uri()}?mode=ro", uri=True)) as db:
        views = [row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'")]
        (session,) = db.execute("SELECT session_id FROM sessions ORDER BY tool_calls DESC").fetchone()
        (event,) = db.execute("SELECT event_id FROM tool_calls WHERE session_id = ?", (session,)).fetchone()
        (path,) = db.execute("SELECT path FROM file_changes WHERE path IS NOT NULL").fetchone()
    metadata = yaml.safe_load((Path(__file__).parent.parent / "metadata.yml").read_text("utf-8"))
    yield from ("/", "/ledger", "/-/ledger", "/-/ledger/verify", f"/-/ledger/event/{event}")
    yield from (f"/-/ledger/session/{session}{page}" for page in ("", "/lineage", "/audit"))
    yield from (f"/-/ledger/file?path={quote(path)}", "/-/ledger/search?q=pytest", "/-/ledger/search?q=nowhere-at-all")
    yield from (f"/ledger/{view}" for view in views)
    for query in metadata["databases"]["ledger"]["queries"]:
        yield f"/ledger/{query}?session={session}&path={quote(path)}&text=pytest"


def time_pages(home: Path) -> None:
    command = [*OURS, "serve", "--no-import", "--no-open", "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    with Popen(command, env=scratch_environment(home), stdout=PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            opener.open(url).close()
            for route in routes(home / "jcr" / "ledger.db"):
                started = time.perf_counter()
                try:
                    with opener.open("/".join(url.split("/")[:3]) + route) as response:
                        status = response.status if response.read() else "empty"
                except urllib.error.HTTPError as error:
                    status = error.code
                print(f"{time.perf_counter() - started:6.2f} s  {status}  {route[:60]}", flush=True)
        finally:
            server.terminate()


def main(folders: list[Path]) -> None:
    print("| Input, MB | Events | Import, s | MB | Verify, s | MB | Nothing new, s | One more line, s | Ledger, MB |")
    print("|---" * 9 + "|")
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            home, importing = Path(scratch), ("import", folder / "claude", folder / "codex")
            imported, verified = ours(home, *importing), ours(home, "verify", "--json")
            cells = (
                f"{megabytes_in(folder):,.0f}",
                f"{json.loads(verified.output)['events']:,}",
                *(f"{run.seconds:.1f} | {run.megabytes:.0f}" for run in (imported, verified)),
                f"{ours(home, *importing).seconds:.2f}",
                f"{append_one_line(home):.2f}",
                f"{megabytes_in(home, 'ledger.db*'):,.0f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)
            if folder == folders[-1]:
                time_reports(home)
                time_pages(home)


if __name__ == "__main__":
    main([Path(name).resolve() for name in sys.argv[1:]])
