"""Kills a command at a random moment, then checks the ledger and runs the command again."""

import os
import shutil
import signal
import subprocess
import time
from datetime import timedelta
from pathlib import Path

from format_1 import install_pinned
from histories import shop, stored_bytes, views
from remotes import remote_bytes
from transcripts import START, Claude

LEAK = "quartz-heron-plum"
# Small chunks, a commit after each, and workers, so that a short run passes through every state that a long one does.
EAGER = """
import sys
from jcr_ledger.clients.registry import all_formats
from jcr_ledger.cli.start import main
from jcr_ledger.importer import intake
from jcr_ledger.importer import tasks
from jcr_ledger.importer import workers
from jcr_ledger.clients.claude_code import reader as claude
from jcr_ledger.clients import reader as base
from jcr_ledger.remote import outgoing_record, outgoing_text

tasks.CHUNK_BYTES, intake.COMMIT_SECONDS, workers.BYTES_PER_WORKER = 4000, 0.01, 1
outgoing_record.SEGMENT_BYTES = outgoing_text.SEGMENT_BYTES = 4000
if sys.argv[1] == "misread":
    sys.argv[1], claude.judge = "import", lambda *_: base.Verdict("ok")
    all_formats().update({name: each._replace(version=0) for name, each in all_formats().items()})
if __name__ == "__main__":
    print(flush=True)
    main()
"""
JOBS = {
    "import": ["import", "{transcripts}"],
    "erase": ["erase", "--value", LEAK, "--yes"],
    "reread": ["reread"],
    "rotate-key": ["rotate-key"],
    "upgrade": ["import"],
    "push": ["push", "{home}/remote", "--plain"],
}


def write_transcripts(folder):
    for number in range(6):
        session = Claude(f"long-{number}", start=START + timedelta(days=number)).prompt(f"The code is {LEAK}")
        for step in range(30):
            session.run(f"make step-{step}", "ok " * 50).call("Bash", command="git push").refuse()
        session.write(folder)
    for transcript in shop():
        transcript.write(folder)


class Trial:
    """One job, the ledger that it starts from, and the views that an undisturbed run leaves."""

    def __init__(self, job, new_jcr, folder):
        self._job, self._new_jcr, self._script = job, new_jcr, Path(folder, "eager.py")
        self._script.write_text(EAGER)
        write_transcripts(transcripts := Path(folder, "transcripts"))
        self._transcripts = transcripts
        self._before = new_jcr()
        if job == "reread":
            assert self._start(self._before, "misread", transcripts).wait() == 0
        elif job == "upgrade":
            install_pinned(self._before)
        elif job != "import":
            self._before("import", transcripts)
        if job == "push":
            # So that the push under test deletes as well as adds.
            self._before(*self._arguments(self._before))
            self._before(*JOBS["erase"])
        undisturbed = self._copy()
        process = self._start(undisturbed, *self._arguments(undisturbed))
        started = time.monotonic()
        assert process.wait() == 0
        self._seconds, self._expected = time.monotonic() - started, views(undisturbed)

    def _arguments(self, jcr):
        return [each.format(transcripts=self._transcripts, home=jcr.folder) for each in JOBS[self._job]]

    def _cloned(self, jcr):
        clone = self._new_jcr()
        clone("clone", jcr.folder / "remote")
        try:
            return views(clone)
        finally:
            shutil.rmtree(clone.folder)

    def _copy(self):
        jcr = self._new_jcr()
        shutil.copytree(self._before.folder, jcr.folder, dirs_exist_ok=True)
        return jcr

    def _start(self, jcr, *arguments):
        """Returns once the program is loaded, since a kill before then tests nothing."""
        process = jcr.start(*arguments, script=self._script, start_new_session=True)
        process.stdout.readline()
        return process

    def run(self, chance, stop=subprocess.Popen.kill):
        """Return whether the command was still running when it was stopped."""
        jcr = self._copy()
        process = self._start(jcr, *self._arguments(jcr))
        time.sleep(chance.uniform(0, self._seconds))
        stop(process)
        # Workers share its standard error, so this returns only when none is left.
        _, errors = process.communicate(timeout=60)
        # A worker whose parent dies in the instant of its birth complains before any code of ours runs.
        assert "Traceback" not in errors or ("jcr_ledger" not in errors and "EOFError" in errors), errors

        result = jcr("verify", exits=None)
        # Before its first commit there is no ledger yet.
        assert result.exit_code == 0 or (self._job == "import" and "no ledger" in result.stderr), result.output
        if self._job == "push":
            self._cloned(jcr)
        jcr(*self._arguments(jcr))
        if self._job == "push":
            assert self._cloned(jcr) == self._expected and LEAK.encode() not in remote_bytes(jcr.folder / "remote")
        assert views(jcr) == self._expected
        assert jcr.json("verify")["trust_events"] == []
        assert self._job != "erase" or LEAK.encode() not in stored_bytes(jcr)
        shutil.rmtree(jcr.folder)
        return process.returncode != 0


def ctrl_c(process):
    """As a terminal sends it: to the whole process group."""
    os.killpg(process.pid, signal.SIGINT)
