"""What one more line costs in a long session and in one ten times as long: python benchmarks/appends.py [FOLDER]

Each session is first imported in small chunks, so that it has as many snapshots as one that was watched as it grew.
With FOLDER, the sessions and ledgers stay there for the next run. Needs Linux.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from statistics import median

from measuring import OURS, scratch_environment

MEGABYTES, RUNS = (30, 300), 5
SESSION = "0b9c1f52-7d1e-4c55-9a55-3f1f0c6d2e11"
WORDS = [f"{name}_{number}" for name in ("cart", "price", "total", "order") for number in range(500)]
IN_SMALL_CHUNKS = """
from jcr_ledger.cli.start import main
from jcr_ledger.importer import tasks, workers
tasks.CHUNK_BYTES, workers.MAX_WORKERS = 100_000, 0
main()
"""


def line(kind: str, content: object) -> str:
    message = {"role": kind, "content": content}
    record = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": SESSION, "cwd": "/srv/shop", "message": message}
    return json.dumps({**record, "timestamp": "2026-03-02T09:00:00.000Z"}) + "\n"


def call(call_id: str) -> str:
    return line("assistant", [{"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": "pytest -q"}}])


def write_session(path: Path, megabytes: int) -> None:
    chance = random.Random(megabytes)
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < megabytes * 1e6:
            file.write(line("user", "Run the tests"))
            for call_id in (f"toolu_{uuid.uuid4().hex}" for _ in range(10)):
                output = " ".join(chance.choices(WORDS, k=500))
                result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
                file.write(call(call_id) + line("user", [result]))


def cost(command: list[str], home: Path) -> tuple[float, float]:
    """Processor seconds, and the peak of resident memory in MB."""
    process = subprocess.Popen(command, env=scratch_environment(home), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def one_more_line(home: Path, megabytes: int) -> tuple[float, float]:
    path = home / f"{SESSION}.jsonl"
    if not path.exists():
        home.mkdir(parents=True, exist_ok=True)
        write_session(path, megabytes)
        cost([sys.executable, "-c", IN_SMALL_CHUNKS, "import", str(path)], home)
    costs = []
    for _ in range(RUNS):
        with path.open("a", encoding="utf-8") as file:
            file.write(call(f"toolu_{uuid.uuid4().hex}"))
        costs.append(cost([*OURS, "import", str(path)], home))
    return median(seconds for seconds, _ in costs), max(memory for _, memory in costs)


def main(folder: Path) -> None:
    print("| Session | Processor time | Memory |\n|---|---|---|")
    times = []
    for megabytes in MEGABYTES:
        seconds, memory = one_more_line(folder / str(megabytes), megabytes)
        print(f"| {megabytes} MB | {seconds:.2f} s | {memory:.0f} MB |", flush=True)
        times.append(seconds)
    print(f"\nThe longer session takes {times[1] / times[0]:.1f} times as long.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).absolute())
