"""Writes input for `compare.py` that is shaped like a heavy user's history, where bytes cost more than events do.

    python benchmarks/long_sessions.py CORPUS FOLDER --megabytes 300

CORPUS holds `claude/projects` and `codex/sessions`. Its sessions are joined into long ones under fresh ids. Some
outputs are made large with lines from other outputs, and some commands get the progress records that Claude Code writes
each second, which repeat all that was printed so far. The same seed gives the same files.
"""

import argparse
import json
import random
import re
import uuid
from collections.abc import Iterator
from hashlib import shake_128
from pathlib import Path
from typing import Any

Record = dict[str, Any]

CODEX_SHARE = 0.25
LARGE_OUTPUTS = 0.15
LARGEST_OUTPUT = 60_000
SLOW_COMMANDS = 0.25
# In the corpus, this share of the progress records that hold output say the same as the one before.
QUIET_SECONDS = 0.44
MOST_SESSIONS_JOINED = 12

_ID_TAIL = re.compile(
    r'(?<=-[0-9a-f]{4}-)[0-9a-f]{12}\b|(?:(?<=toolu_)|(?<="call_)|(?<=msg_)|(?<=req_))(?!id")[0-9A-Za-z]{8,}'
    r'|(?<="agentId":")[0-9a-f]{7,}'
)


def records_of(transcript: Path, salt: str = "") -> list[Record]:
    """With a salt, every id is replaced, so that no step counts as a copy of another."""

    def renamed(found: re.Match[str]) -> str:
        return shake_128((salt + found[0]).encode()).hexdigest(len(found[0]))[: len(found[0])]

    text = transcript.read_text("utf-8")
    return [json.loads(line) for line in (_ID_TAIL.sub(renamed, text) if salt else text).split("\n") if line]


def results_in(record: Record) -> list[Record]:
    content = record.get("message", {}).get("content")
    blocks = content if isinstance(content, list) else []
    return [each for each in blocks if each.get("type") == "tool_result" and isinstance(each.get("content"), str)]


class Generator:
    def __init__(self, corpus: Path, seed: int) -> None:
        self._chance = random.Random(seed)
        self._claude = sorted(corpus.glob("claude/projects/*/*.jsonl"))
        rollouts = sorted(corpus.glob("codex/sessions/**/*.jsonl"))
        self._codex = [path for path in rollouts if records_of(path)[0].get("type") == "session_meta"]
        outputs = (each["content"] for path in self._claude for row in records_of(path) for each in results_in(row))
        self._printed = [line for output in outputs for line in output.splitlines(keepends=True)]

    def _new_id(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128), version=4))

    def _joined(self, transcripts: list[Path]) -> Iterator[Record]:
        for transcript in self._chance.sample(transcripts, self._chance.randint(1, MOST_SESSIONS_JOINED)):
            yield from records_of(transcript, self._new_id())

    def _more_output(self) -> str:
        """Usually none. It comes in short runs from many places, so that it packs no better than real output."""
        size = self._chance.randrange(LARGEST_OUTPUT) if self._chance.random() < LARGE_OUTPUTS else 0
        runs = []
        while size > 0:
            start = self._chance.randrange(len(self._printed))
            runs.append("".join(self._printed[start : start + 100])[:size])
            size -= len(runs[-1])
        return "".join(runs)

    def _progress(self, result: Record, call_id: str, output: str) -> Iterator[Record]:
        shared = {key: result.get(key) for key in ("parentUuid", "isSidechain", "cwd", "sessionId", "version")}
        seconds, so_far = self._chance.randint(2, 60), ""
        for second in range(1, seconds + 1):
            if self._chance.random() > QUIET_SECONDS:
                so_far = output[: len(output) * second // seconds]
            data = {
                "type": "bash_progress",
                "output": "\n".join(so_far.splitlines()[-5:]),
                "fullOutput": so_far,
                "elapsedTimeSeconds": second,
                "totalLines": so_far.count("\n"),
            }
            ids = {"toolUseID": f"bash-progress-{second}", "parentToolUseID": call_id, "uuid": self._new_id()}
            yield {**shared, "type": "progress", "data": data, **ids, "timestamp": result.get("timestamp")}

    def _claude_session(self, session: str) -> Iterator[Record]:
        for record in self._joined(self._claude):
            if "sessionId" in record:
                record["sessionId"] = session
            for result in results_in(record):
                more, second_copy = self._more_output(), record.get("toolUseResult")
                result["content"] += more
                if isinstance(second_copy, dict) and "stdout" in second_copy:
                    second_copy["stdout"] += more
                    if self._chance.random() < SLOW_COMMANDS:
                        yield from self._progress(record, result["tool_use_id"], result["content"])
                elif isinstance(second_copy, dict) and "content" in second_copy.get("file", ()):
                    second_copy["file"]["content"] += more
            yield record

    def _codex_session(self, session: str) -> Iterator[Record]:
        for number, record in enumerate(self._joined(self._codex)):
            payload = record.get("payload", {})
            if number == 0:
                kept = {key: payload.get(key) for key in ("timestamp", "cwd", "originator", "cli_version")}
                record["payload"] = {"id": session, **kept}
            elif record.get("type") == "session_meta":
                continue
            # An output that is JSON would be damaged by more lines.
            elif isinstance(payload.get("output"), str) and not payload["output"].startswith("{"):
                payload["output"] += self._more_output()
            yield record

    def write(self, folder: Path, size: float) -> None:
        written = {"claude": 0, "codex": 0}
        while (total := sum(written.values())) < size:
            session = self._new_id()
            if written["codex"] < total * CODEX_SHARE:
                client, records = "codex", self._codex_session(session)
                path = folder / f"codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{session}.jsonl"
            else:
                client, records = "claude", self._claude_session(session)
                path = folder / f"claude/projects/-long-sessions/{session}.jsonl"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                for record in records:
                    line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
                    file.write(line.encode(errors="replace") + b"\n")
                written[client] += file.tell()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=float, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    Generator(options.corpus, options.seed).write(options.folder, options.megabytes * 1e6)


if __name__ == "__main__":
    main()
