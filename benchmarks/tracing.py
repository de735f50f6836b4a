"""How quickly lines, commits and lost files are traced in a ledger that exists already. It is only read.

    python benchmarks/tracing.py JCR_HOME REPOSITORY

The ledger holds sessions that worked in REPOSITORY, a clone and no linked worktree. A copy of it is used.
Each time is the median of three runs, and includes git's.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path
from statistics import median

from measuring import OURS, measure, scratch_environment

from jcr_ledger.access.reading import reading
from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.repository import Repository

COMMITS = 1000


def git(*arguments: str, given: bytes | None = None) -> bytes:
    return subprocess.run(["git", *arguments], input=given, check=True, capture_output=True).stdout


def lengthen_history() -> None:
    """Adds commits again under other hashes, as if they had been amended. They keep their changes and times."""
    hashes = git("rev-list", "--all").decode().split()
    for number, original in zip(range(len(hashes), COMMITS), cycle(hashes)):
        amended = git("cat-file", "commit", original).replace(b"\ncommitter ", b"\ncommitter %d " % number, 1)
        copy = git("hash-object", "-t", "commit", "-w", "--stdin", given=amended).decode().strip()
        git("update-ref", f"refs/copies/{number}", copy)


def files_by_changes(ledger: Path) -> list[tuple[str, str]]:
    """The name and the ledger's path of each file in `HEAD` that calls changed, the most often changed first."""
    repository = Repository(None)
    with reading(ledger) as db:
        checkouts = Checkouts(db, repository, str)
        counts = Counter(dict(db.execute("SELECT value, count(*) FROM summary_effects WHERE kind = 'file' GROUP BY 1")))
        named = [(checkouts.name_of(path), path) for path, _ in counts.most_common() if path]
        print(f"{db.execute('SELECT max(seq) FROM events').fetchone()[0]:,} events")
    return [(name, path) for name, path in named if name in repository.files]


def jobs(ledger: Path) -> dict[str, tuple[str, ...]]:
    files, found = files_by_changes(ledger), {}
    for kind, (name, path) in (("typical", files[len(files) // 2]), ("much-edited", files[0])):
        middle = git("show", f"HEAD:{name}").count(b"\n") // 2 + 1
        found[f"blame PATH, {kind}: {name}"] = ("blame", f"./{name}")
        found[f"blame PATH:LINE, {kind}"] = ("blame", f"{name}:{middle}")
        found[f"recover PATH, {kind}"] = ("recover", path)
    return found | {"why COMMIT": ("why", "HEAD"), f"log of {COMMITS:,} commits": ("log", "--all", f"-{COMMITS}")}


def main(jcr_home: Path, repository: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(repository, Path(scratch, repository.name), symlinks=True))
        lengthen_history()
        environment = scratch_environment(Path(scratch, "home")) | {"JCR_HOME": str(jcr_home)}
        timed = jobs(jcr_home / "ledger.db")
        print("  wall  processor   memory")
        for title, arguments in timed.items():
            runs = [measure([*OURS, *arguments], environment) for _ in range(3)]
            wall, used = median(run.seconds for run in runs), median(run.processor_seconds for run in runs)
            print(f"{wall:4.2f} s {used:8.2f} s {runs[0].megabytes:5.0f} MB  {title}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3 or not Path(sys.argv[2], ".git").is_dir():
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
