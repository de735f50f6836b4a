"""What `hook` costs over a bare start of Python, on payloads made from real tool calls.

    python benchmarks/hook.py FOLDER

FOLDER holds Claude Code transcripts. Figures are processor time, which this reads as Unix reports it.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median, quantiles

from measuring import scratch_environment

from jcr_ledger.privacy.clues import has_clue

CALLS = 50
BARE, HOOK = [sys.executable, "-c", "pass"], [sys.executable, "-P", "-m", "jcr_ledger", "hook"]


def calls_in(transcript: Path) -> Iterator[tuple[dict, dict]]:
    """The payloads from before and after each call."""
    before = {}
    for line in transcript.read_bytes().splitlines():
        if b'"tool_use' not in line or not isinstance((record := json.loads(line)).get("message"), dict):
            continue
        for part in (each for each in record["message"]["content"] if isinstance(each, dict)):
            if part["type"] == "tool_use":
                before[part["id"]] = {
                    "session_id": "0a1b",
                    "transcript_path": "/home/dev/.claude/projects/-home-dev-shop/0a1b.jsonl",
                    "cwd": record.get("cwd"),
                    "permission_mode": "default",
                    "hook_event_name": "PreToolUse",
                    "tool_name": part["name"],
                    "tool_input": part["input"],
                    "tool_use_id": part["id"],
                }
            elif call := before.get(part.get("tool_use_id")):
                response = record.get("toolUseResult", part.get("content"))
                yield call, call | {"hook_event_name": "PostToolUse", "tool_response": response}


def milliseconds(command: list[str], home: Path, payload: bytes = b"") -> float:
    environment = scratch_environment(home) | {"JCR_HOME": str(home)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(payload)
        process.stdin.close()
        usage = os.wait4(process.pid, 0)[2]
    return 1000 * (usage.ru_utime + usage.ru_stime)


def main(folder: Path, plain: Path, configured: Path) -> None:
    calls = [call for transcript in sorted(folder.rglob("*.jsonl")) for call in calls_in(transcript)]
    payloads = [json.dumps(each).encode() for call in random.Random(0).sample(calls, CALLS) for each in call]
    (configured / "config.toml").write_text("[redaction]\npatterns = ['ORDER-\\d+']\n")
    bare, times = [], defaultdict(list)
    for home in (plain, configured):
        milliseconds(HOOK, home, payloads[0])  # The first run makes the keys.
    # In turn, so that a busy spell of the machine falls on all alike.
    for payload in payloads:
        bare.append(milliseconds(BARE, plain))
        times["all payloads"].append(taken := milliseconds(HOOK, plain, payload))
        times["with a clue" if has_clue(payload) else "with no clue"].append(taken)
        times["all, with a config file and a pattern"].append(milliseconds(HOOK, configured, payload))
    for home in (plain, configured):
        assert sum(path.read_bytes().count(b"\n") for path in home.glob("*.spool/*.jsonl")) == len(payloads) + 1
    print(f"A bare start takes {median(bare):.0f} ms. Over that, in ms:")
    for name, each in times.items():
        over = [taken - median(bare) for taken in each]
        slow = quantiles(over, n=10)[-1]
        print(f"{name} ({len(over)}): median {median(over):.0f}, mean {mean(over):.0f}, 90th percentile {slow:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        main(Path(sys.argv[1]), Path(one), Path(other))
