"""Made this folder's ledger, whose session has facts that release 0.1.0 passed over: python make.py ITS_JCR_LEDGER"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent.absolute()
sys.path.append(str(HERE.parent.parent))

from transcripts import Claude  # noqa: E402

# The ledger keeps the transcript's path.
WORK = Path("/tmp/later-facts")

session = Claude().prompt("Fix the typo").run("git push").say("Done")
split = {"ephemeral_5m_input_tokens": 40_000, "ephemeral_1h_input_tokens": 60_000}
usage = {"cache_creation_input_tokens": 100_000, "cache_creation": split}
session.records[-1]["message"].update(model="claude-haiku-4-5", usage=usage)
for record in session.records:
    record["gitBranch"] = "main"

WORK.mkdir()
environment = {"PATH": os.environ["PATH"], "HOME": str(WORK), "JCR_HOME": str(WORK / "jcr")}
subprocess.run([sys.argv[1], "import", session.write(WORK / "a")], env=environment, check=True)
shutil.copy(WORK / "jcr" / "ledger.db", HERE)
shutil.copytree(WORK / "jcr" / "trust", HERE / "trust", ignore=shutil.ignore_patterns("*.lock"))
shutil.rmtree(WORK)
