"""Measures `push` and `clone`, with an encrypted remote in a scratch folder: python benchmarks/remote.py FOLDER...

A FOLDER is a ledger's (a JCR_HOME), which is copied and never changed, or one of transcripts, whose import is then
timed too. Give a small and a large one to see whether a push grows with the ledger.
"""

import json
import shutil
import sys
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from measuring import megabytes_in, ours

from jcr_ledger.unattended.pusher import REST_SECONDS

TURNS = 9
HOURS_A_YEAR = {"250 days of 8 hours": 250 * 8, "day and night": 365 * 24}


def add_turn(transcript: Path, number: int) -> None:
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": "Bash", "input": {"command": "pytest -q"}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": f"{number} passed"}
    answer = {"type": "text", "text": "They pass."}
    messages = [("user", "Run the tests."), ("assistant", [call]), ("user", [result]), ("assistant", [answer])]
    with transcript.open("a") as file:
        for role, content in messages:
            record = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": transcript.stem, "cwd": "/srv/shop"}
            record |= {"timestamp": datetime.now(UTC).isoformat(), "message": {"role": role, "content": content}}
            print(json.dumps(record), file=file)


def first_push_and_clone(folder: Path, home: Path, scratch: Path) -> None:
    import_seconds = None
    if (folder / "ledger.db").exists():
        shutil.copytree(folder, home / "jcr", ignore=shutil.ignore_patterns("remotes", "config.toml", "spool"))
    else:
        import_seconds = ours(home, "import", folder).seconds
        print(f"  import: {import_seconds:.1f} s")
    remote, key = scratch / "remote", scratch / "key.txt"
    ours(home, "keygen", "--age", key)
    recipient = key.read_text().split()[3]
    # An upgrade of the copy is no part of a push.
    ours(home, "import")
    runs = {"first push": ours(home, "push", remote, "--recipient", recipient)}
    runs["clone"] = ours(scratch / "wiped", "clone", remote, "--identity", key)
    for name, run in runs.items():
        share = f", {run.seconds / import_seconds:.2f} of the import's time" if import_seconds else ""
        print(f"  {name}: {run.seconds:.1f} s, {run.megabytes:.0f} MB of memory{share}")
    objects = sum(path.is_file() for path in remote.rglob("*"))
    ledger_megabytes = megabytes_in(home / "jcr", "ledger.db")
    print(f"  a ledger of {ledger_megabytes:,.0f} MB is {objects:,} objects of {megabytes_in(remote):,.0f} MB in all")


def later_pushes(home: Path, scratch: Path) -> None:
    transcript, seconds, pushes = scratch / f"{uuid.uuid4()}.jsonl", [], []
    for number in range(TURNS):
        add_turn(transcript, number)
        ours(home, "import", transcript)
        run = ours(home, "push", "--json")
        seconds.append(run.seconds)
        pushes += json.loads(run.output)["pushes"]
    objects, size = (median(each[name] for each in pushes) for name in ("objects", "bytes"))
    print(f"  one more turn, median of {TURNS}: {median(seconds):.2f} s, {objects} objects, {size:,} bytes")
    for name, hours in HOURS_A_YEAR.items():
        count = round(hours * 3600 / REST_SECONDS)
        print(f"  a year of `watch` with one session at a time, {name}: {count:,} pushes, {count * objects:,} objects")


def main(folders: list[Path]) -> None:
    for folder in folders:
        print(folder, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            first_push_and_clone(folder, home := Path(scratch, "home"), Path(scratch))
            later_pushes(home, Path(scratch))


if __name__ == "__main__":
    main([Path(each).absolute() for each in sys.argv[1:]] or sys.exit(__doc__))
