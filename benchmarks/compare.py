"""jcr-ledger beside its peers, with default settings, taking turns so that both meet the same machine.

    python benchmarks/compare.py FOLDER --agentsview PATH --jep-claude-replay PATH

FOLDER holds `claude/projects` and `codex/sessions`; `long_sessions.py` writes one.
agentsview runs with no network, which needs Linux's `unshare`.
"""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from measuring import Run, measure, megabytes_in, ours, scratch_environment

ARCHIVE_EVENTS = 20_000


def agentsview(program: str, folder: Path, home: Path) -> Run:
    settings = {
        "DO_NOT_TRACK": "1",
        "AGENTSVIEW_NO_DAEMON": "1",
        "CLAUDE_PROJECTS_DIR": str(folder / "claude" / "projects"),
        "CODEX_SESSIONS_DIR": str(folder / "codex" / "sessions"),
    }
    return measure(["unshare", "--map-root-user", "--net", program, "sync"], scratch_environment(home) | settings)


def write_archive(home: Path, archive: Path) -> int:
    """The largest sessions in one file, for the other verifier. Return the number of its events."""
    sessions = sorted(json.loads(ours(home, "list", "--json").output), key=lambda each: -each["tool_calls"])
    events = 0
    with archive.open("wb") as whole:
        while sessions and events < ARCHIVE_EVENTS:
            ours(home, "export", sessions.pop(0)["session_id"], "-o", home / "one.jsonl", "--force")
            whole.write(lines := (home / "one.jsonl").read_bytes())
            events += lines.count(b"\n")
    return events


def one_round(options: argparse.Namespace, scratch: Path) -> dict[str, tuple[float, float]]:
    folder, our_home, their_home = options.folder.resolve(), scratch / "ours", scratch / "theirs"
    importing = ("import", folder / "claude", folder / "codex")
    first = ours(our_home, *importing), agentsview(options.agentsview, folder, their_home)
    sizes = megabytes_in(our_home, "ledger.db*"), megabytes_in(their_home, "sessions.db*")
    again = ours(our_home, *importing), agentsview(options.agentsview, folder, their_home)
    events = write_archive(our_home, archive := scratch / "archive.jsonl")
    verified = ours(our_home, "verify", "--json")
    their_check = measure([options.jep_claude_replay, "verify", str(archive)], scratch_environment(their_home))
    for home in (our_home, their_home):
        shutil.rmtree(home)
    return {
        "First import, s": (first[0].seconds, first[1].seconds),
        "First import, processor s": (first[0].processor_seconds, first[1].processor_seconds),
        "Import with nothing new, s": (again[0].seconds, again[1].seconds),
        "Full verify, events a second": (
            json.loads(verified.output)["events"] / verified.seconds,
            events / their_check.seconds,
        ),
        "Database, MB": sizes,
        "Peak memory of import, MB": (first[0].megabytes, first[1].megabytes),
        "Peak memory of verify, MB": (verified.megabytes, their_check.megabytes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agentsview", default="agentsview")
    parser.add_argument("--jep-claude-replay", default="jep-claude-replay")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    figures = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(options.rounds):
            for name, pair in one_round(options, Path(scratch)).items():
                figures[name].append(pair)
    print(f"{megabytes_in(options.folder):,.0f} MB; medians of {options.rounds}, with the range\n")
    print("| | jcr-ledger | Peer | Ratio |\n|---|---|---|---|")
    for name, pairs in figures.items():
        sides = list(zip(*pairs, strict=True))
        cells = [f"{median(side):,.2f} ({min(side):,.2f} to {max(side):,.2f})" for side in sides]
        print(f"| {name} | {' | '.join(cells)} | {median(sides[0]) / median(sides[1]):.2f} |")


if __name__ == "__main__":
    main()
