"""How quickly commits and lines are traced in a large ledger.

    python benchmarks/tracing.py REPOSITORY FOLDER...

The FOLDERs hold transcripts, among them those of sessions that worked in REPOSITORY. Each time is the median of three.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import ours


def git(*arguments: str) -> list[str]:
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout.splitlines()


def main(repository: Path, folders: list[Path]) -> None:
    os.chdir(repository)
    commits = git("rev-list", "--all", "-1000")
    name = git("log", "--format=", "--name-only", "--diff-filter=AM", "--no-merges", "-1")[0]
    jobs = {
        f"log of {len(commits):,} commits": ("log", "--all", "-1000"),
        "why COMMIT": ("why", "HEAD"),
        "blame PATH:LINE": ("blame", f"{name}:1"),
        "blame ./PATH": ("blame", f"./{name}"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        print(ours(Path(scratch), "import", *folders).output)
        for title, arguments in jobs.items():
            runs = [ours(Path(scratch), *arguments) for _ in range(3)]
            print(f"{median(run.seconds for run in runs):6.2f} s {runs[0].megabytes:5.0f} MB  {title}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]])
