"""Awkward shapes of input: one 2 GB transcript, a 50 MB line, and 20,000 small files.

python benchmarks/extremes.py [--megabytes 2000]
"""

import argparse
import json
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import megabytes_in, ours

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from transcripts import Claude

# Source code is what tools mostly print, and it gives the redactor something to look at.
TEXT = "\n".join(path.read_text("utf-8") for path in sorted(Path(json.__file__).parent.parent.glob("*.py")))


def output(chance: random.Random, size: int) -> str:
    start = chance.randrange(len(TEXT) - size)
    return TEXT[start : start + size]


def one_huge_transcript(folder: Path, megabytes: float) -> None:
    session, chance = Claude("huge"), random.Random(1)
    with (folder / session.file_name).open("wb") as file:
        while file.tell() < megabytes * 1e6:
            session.prompt("Go on")
            for number in range(20):
                session.run(f"cat src/file{number}.py", output(chance, chance.randrange(24_000)))
            file.writelines(session.lines())
            session.records.clear()


def one_huge_line(folder: Path) -> None:
    Claude("line").prompt("Print it").run("cat everything", (TEXT * 20)[:50_000_000]).write(folder)


def many_small_files(folder: Path) -> None:
    chance = random.Random(1)
    for number in range(20_000):
        Claude(str(number)).prompt("Look").run("ls", output(chance, 500)).say("Done").write(folder / str(number % 100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=2000, help="the size of the one huge transcript")
    inputs = {
        "One huge line": one_huge_line,
        "Many small files": many_small_files,
        "One huge transcript": partial(one_huge_transcript, megabytes=parser.parse_args().megabytes),
    }
    print("| Input | MB | Events | Import, s | MB | Verify, s | MB | Nothing new, s |\n" + "|---" * 8 + "|")
    for name, write in inputs.items():
        with tempfile.TemporaryDirectory() as scratch:
            home, folder = Path(scratch, "home"), Path(scratch, "input")
            folder.mkdir()
            write(folder)
            imported, verified = ours(home, "import", folder), ours(home, "verify", "--json")
            cells = (
                name,
                f"{megabytes_in(folder):,.0f}",
                f"{json.loads(verified.output)['events']:,}",
                *(f"{run.seconds:.1f} | {run.megabytes:.0f}" for run in (imported, verified)),
                f"{ours(home, 'import', folder).seconds:.2f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
