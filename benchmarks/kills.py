"""`kill -9` at random moments of import, erase, reread, key rotation, upgrade and push.

python benchmarks/kills.py [KILLS OF EACH] [JOB...]
"""

import os
import random
import sys
import tempfile
from pathlib import Path

from measuring import scratch_environment

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from conftest import Jcr
from faults.killing import JOBS, Trial


def main(kills: int, jobs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(scratch_environment(Path(scratch, "home")))
        for job in jobs:
            trial = Trial(job, lambda: Jcr(tempfile.mkdtemp(dir=scratch)), tempfile.mkdtemp(dir=scratch))
            chance, hits = random.Random(job), 0
            while hits < kills:
                hits += trial.run(chance)
            print(f"{job}: killed {hits} times while running; every check held", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50, sys.argv[2:] or list(JOBS))
