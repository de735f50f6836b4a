import os
import random

import pytest
from faults.killing import EAGER, JOBS, Trial, ctrl_c, write_transcripts
from histories import views

from jcr_ledger.processes import usable_cores

pytestmark = pytest.mark.skipif(os.name == "nt", reason="these use POSIX signals")


@pytest.mark.parametrize("job", JOBS)
def test_a_kill_or_ctrl_c_at_any_moment_loses_nothing(new_jcr, tmp_path, job):
    trial, chance = Trial(job, new_jcr, tmp_path), random.Random(job)
    for _ in range(3):
        trial.run(chance)
    trial.run(chance, ctrl_c)


@pytest.mark.skipif(usable_cores() < 2, reason="one core starts no workers")
def test_a_dying_worker_is_a_clear_error(jcr, new_jcr, tmp_path):
    write_transcripts("transcripts")
    script = tmp_path / "dying.py"
    dying = "import os, jcr_ledger.importer.chunk_writer as c\nc.ChunkWriter.record = lambda *_, **__: os._exit(9)"
    script.write_text(dying + EAGER)
    process = jcr.start("import", "transcripts", script=script)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 2 and "worker process died" in errors and "Traceback" not in errors
    jcr("verify")
    jcr("import", "transcripts")
    undisturbed = new_jcr()
    undisturbed("import", "transcripts")
    assert views(jcr) == views(undisturbed)
