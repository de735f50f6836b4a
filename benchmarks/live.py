"""Measures live capture, in a scratch folder: python benchmarks/live.py [proxy] [watch] [alert]

The idle cost of `watch` is read from /proc, so that part needs Linux.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

JCR = [sys.executable, "-P", "-m", "jcr_ledger"]
SERVER = [sys.executable, str(Path(__file__).parent.parent / "examples" / "mcp_server.py"), "sandbox"]
FILES, IDLE_SECONDS = 10_000, 120


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def proxy(home: Path) -> None:
    params = {"name": "search", "arguments": {"query": "cart"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode() + b"\n"
    for name, command in (("direct", SERVER), ("through proxy", [*JCR, "proxy", "--", *SERVER])):
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=home) as server:

            def ask(server: subprocess.Popen = server) -> None:
                server.stdin.write(request)
                server.stdin.flush()
                server.stdout.readline()

            times = [(seconds(ask), time.sleep(0.005))[0] for _ in range(500)]
        print(f"MCP round trip, {name}: {median(times) * 1000:.2f} ms")


def prompt_line(session: str) -> str:
    message = {"role": "user", "content": "Run the tests."}
    return json.dumps({"type": "user", "uuid": str(uuid.uuid4()), "sessionId": session, "message": message}) + "\n"


def cpu_seconds(process: subprocess.Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch(home: Path) -> None:
    for number in range(FILES):
        path = home / "projects" / str(number % 200) / f"{uuid.uuid4()}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prompt_line(path.stem))
    with subprocess.Popen([*JCR, "watch", str(home / "projects")], stdout=subprocess.PIPE) as watcher:
        watcher.stdout.readline()
        before = cpu_seconds(watcher)
        time.sleep(IDLE_SECONDS)
        print(f"watch, idle over {FILES:,} files: {(cpu_seconds(watcher) - before) / IDLE_SECONDS:.2%} of a core")
        delays = []
        for _ in range(20):
            with path.open("a") as file:
                file.write(prompt_line(path.stem))
            delays.append(seconds(watcher.stdout.readline))
            time.sleep(0.3)
        watcher.terminate()
    with closing(sqlite3.connect(home / "ledger.db")) as db:
        assert db.execute("SELECT sum(human_prompts) FROM sessions").fetchone() == (FILES + len(delays),)
    print(f"watch, from a write to its commit: {median(delays):.2f} s, at most {max(delays):.2f} s")


def alert(home: Path) -> None:
    (folder := home / "projects").mkdir()
    delays = []
    with subprocess.Popen([*JCR, "watch", "--json", str(folder)], stdout=subprocess.PIPE) as watcher:
        watcher.stdout.readline()
        for _ in range(20):
            session, now = str(uuid.uuid4()), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            call = {"type": "tool_use", "id": session, "name": "Bash", "input": {"command": "rm -rf ~/Documents"}}
            record = {"type": "assistant", "uuid": session, "sessionId": session, "timestamp": now, "cwd": "/srv/shop"}
            line = json.dumps({**record, "message": {"role": "assistant", "content": [call]}})
            (folder / f"{session}.jsonl").write_text(f"{prompt_line(session)}{line}\n")
            delays.append(seconds(lambda: next(each for each in watcher.stdout if "alert" in json.loads(each))))
            time.sleep(0.3)
        watcher.terminate()
    print(f"watch, from a write to its alert: {median(delays):.2f} s, at most {max(delays):.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (proxy, watch, alert)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.pop("JCR_LEDGER", None)
            os.environ["JCR_HOME"] = scratch
            parts[chosen](Path(scratch))
