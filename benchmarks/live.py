"""Measures live capture, in a scratch folder: python benchmarks/live.py [hook] [proxy] [watch] [alert]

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
RUNS, FILES, IDLE_SECONDS = 40, 10_000, 120


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def hook(home: Path) -> None:
    payload = {
        "session_id": str(uuid.uuid4()),
        "cwd": "/home/dev/shop",
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_use_id": "toolu_01f6d1f9088486ad73ae723f",
        "tool_input": {"command": "pytest -q"},
        "tool_response": {"stdout": "tests/test_cart.py::test_total PASSED\n" * 50},
    }
    configured = home / "configured"
    configured.mkdir()
    (configured / "config.toml").write_text("[redaction]\npatterns = ['ORDER-\\d+']\n")
    # No socket can have so long a path, so there each hook is as the first of a session.
    watched, alone = home / "watched", home / ("alone" * 20)
    cases = {
        "bare Python start": ([sys.executable, "-c", "pass"], home),
        "hook": ([*JCR, "hook"], home),
        "hook, with a config file": ([*JCR, "hook"], configured),
        "hook, on its own": ([*JCR, "hook"], alone),
        "hook, while watch runs": ([*JCR, "hook"], watched),
    }
    times: dict[str, list[float]] = {name: [] for name in cases}
    environment = {**os.environ, "JCR_HOME": str(watched)}
    watcher = subprocess.Popen([*JCR, "watch", str(home / "none")], stdout=subprocess.PIPE, env=environment)
    watcher.stdout.readline()
    # In turn, so that a busy spell of the machine falls on all alike.
    for _ in range(RUNS):
        for name, (command, folder) in cases.items():
            started = time.perf_counter()
            environment = {**os.environ, "JCR_HOME": str(folder)}
            subprocess.run(command, input=json.dumps(payload).encode(), env=environment, check=True)
            times[name].append(time.perf_counter() - started)
    watcher.terminate()
    assert b"events in" in watcher.communicate()[0]
    for folder in (home, configured, alone):
        assert sum(path.read_bytes().count(b"\n") for path in folder.glob("*.spool/*.jsonl")) == RUNS
    for name, each in times.items():
        print(f"{name}: {median(each) * 1000:.0f} ms")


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
    parts = {part.__name__: part for part in (hook, proxy, watch, alert)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.pop("JCR_LEDGER", None)
            os.environ["JCR_HOME"] = scratch
            parts[chosen](Path(scratch))
