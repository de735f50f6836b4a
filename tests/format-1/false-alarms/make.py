"""Made this folder's ledger, whose sessions release 0.1.0 all took for rewritten: python make.py ITS_JCR_LEDGER"""

import os
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

HERE = Path(__file__).parent.absolute()
sys.path.append(str(HERE.parent.parent))

from transcripts import START, Claude  # noqa: E402

# The ledger keeps the transcripts' paths.
WORK = Path("/tmp/false-alarms")


def run(*arguments):
    environment = {"PATH": os.environ["PATH"], "HOME": str(WORK), "JCR_HOME": str(WORK / "jcr")}
    subprocess.run([sys.argv[1], *map(str, arguments)], env=environment, check=True, stdout=subprocess.DEVNULL)


def session(title):
    return Claude(title).prompt(title).run("rm plum-1234").run("rm b").say("Done.")


def rewrite(transcript, *contents):
    run("import", path := transcript.write(WORK / "a"))
    for content in contents:
        path.write_bytes(b"".join(content))
        run("import", path)


WORK.mkdir()
cut, crlf, real = map(session, ("Cut and put back", "Converted to CRLF", "Really cut"))
rewrite(cut, cut.lines()[:1], cut.lines())
rewrite(crlf, [line.replace(b"\n", b"\r\n") for line in crlf.lines()])
rewrite(real, real.lines()[:-1])

first, second = session("Two copies"), Claude("second", start=START + timedelta(hours=1))
second.id, second.records = first.id, list(first.records)
run("import", first.write(WORK / "a"), second.write(WORK / "b"))
for turn in range(2):
    run("import", first.run(f"ls a{turn}").write(WORK / "a"))
    run("import", second.run(f"ls b{turn}").write(WORK / "b"))

redacted = session("Redacted otherwise, then cut")
rewrite(redacted)
(WORK / "jcr/config.toml").write_text("[redaction.patterns]\nticket = 'plum-\\d+'\n", "utf-8")
rewrite(redacted, redacted.lines()[:-1])

shutil.copy(WORK / "jcr/ledger.db", HERE)
shutil.copytree(WORK / "jcr/trust", HERE / "trust", dirs_exist_ok=True)
shutil.rmtree(WORK)
