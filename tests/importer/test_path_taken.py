"""However the same source versions arrive, the views are the same."""

import random
import shutil
import tempfile
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import pytest
from histories import shop, views, write_shop
from hypothesis import given, settings
from hypothesis import strategies as st
from transcripts import START, Claude

from jcr_ledger.importer import intake, planning, tasks, workers


@pytest.fixture(scope="module")
def at_once(new_jcr, tmp_path_factory):
    jcr = new_jcr()
    jcr("import", write_shop(tmp_path_factory.mktemp("whole")))
    return views(jcr)


def grow_and_import(jcr, files, folder, chance, parts):
    """Write each file in parts cut at any byte, the files taking turns at random, and import after each part."""
    ends = {
        name: sorted([*(chance.randrange(len(data)) for _ in range(parts)), len(data)]) for name, data in files.items()
    }
    turns = [name for name, each in ends.items() for _ in each]
    chance.shuffle(turns)
    for name in turns:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[name][: ends[name].pop(0)])
        assert not jcr.json("import", folder, exits=None)["rewritten"]


@settings(max_examples=25)
@given(st.randoms(), st.integers(0, 4))
def test_any_split_of_the_files_in_any_order(new_jcr, at_once, chance, parts):
    jcr, files = new_jcr(), {each.file_name: b"".join(each.lines()) for each in shop()}
    with tempfile.TemporaryDirectory() as folder:
        grow_and_import(jcr, files, Path(folder), chance, parts)
    assert views(jcr) == at_once
    jcr("verify")
    assert not jcr.json("reread")["changed"]


def test_the_recordings_in_parts_and_out_of_order(data, new_jcr, tmp_path):
    chance = random.Random(7)
    for recording in sorted((data / "recordings").glob("c*")):
        roots = [recording / name for name in ("projects", "sessions") if (recording / name).is_dir()]
        paths = [path for root in roots for path in root.rglob("*.jsonl")]
        files = {path.relative_to(recording): path.read_bytes() for path in paths}
        if not files:
            continue
        whole, in_parts, folder = new_jcr(), new_jcr(), tmp_path / recording.name
        grow_and_import(in_parts, files, folder, chance, 3)
        whole("import", folder)
        assert views(in_parts) == views(whole), recording.name


@settings(max_examples=15)
@given(st.permutations(range(4)))
def test_forks_of_one_history_in_any_order_have_one_owner(new_jcr, order):
    jcr, history = new_jcr(), shop()[0].records
    with tempfile.TemporaryDirectory() as folder:
        for number in order:
            fork = Claude(f"fork-{number}")
            # The shortest ends on a call whose result only the others hold.
            fork.records = [{**record, "sessionId": fork.id} for record in history[: 3 + 2 * number]]
            jcr("import", fork.write(folder))
            jcr("verify")
    assert jcr.rows("SELECT session_id, outcome FROM tool_calls WHERE input LIKE '%ls build%'") == [
        (Claude("fork-0").id, "ok")
    ]


class TakingTurns:
    """In the place of worker processes: their messages arrive mixed in an order that can be repeated."""

    def __init__(self, chance):
        self._chance = chance

    def run(self, all_tasks, run_here):
        waiting, running = [run_here(task) for task in all_tasks], []
        self._chance.shuffle(waiting)
        while waiting or running:
            if waiting and (not running or self._chance.random() < 0.15):
                running.append(waiting.pop())
            if message := next(turn := self._chance.choice(running), None):
                yield message
            else:
                running.remove(turn)


@pytest.mark.parametrize("seed", range(12))
def test_sessions_that_share_history_arriving_in_mixed_parts(jcr, monkeypatch, seed):
    for number in range(5):
        # Part of a session ends earlier than the whole, so who owns the history changes as each arrives.
        fork = Claude(f"fork-{number}", start=START + timedelta(hours=1 + number))
        fork.records = [{**record, "sessionId": fork.id} for record in shop()[0].records[:6]]
        fork.prompt("Go on").run("ls").write("forks")
    monkeypatch.setattr(workers, "workers_for", lambda *_: nullcontext(TakingTurns(random.Random(seed))))
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(planning, "BUNDLE_BYTES", 1)
    monkeypatch.setattr(intake, "SMALL_BATCH", 1)
    monkeypatch.setattr(intake, "COMMIT_SECONDS", -1 if seed % 2 else 60)
    jcr("import", "forks")
    jcr("verify")
    assert jcr.column("SELECT session_id FROM tool_calls WHERE tool = 'Write'") == [Claude("fork-0").id]


def test_small_chunks_and_many_commits(jcr, at_once, monkeypatch):
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 300)
    monkeypatch.setattr(intake, "COMMIT_SECONDS", -1)
    jcr("import", write_shop())
    assert views(jcr) == at_once and len(jcr.rows("SELECT * FROM checkpoints")) > 2
    jcr("verify")


def test_worker_processes(jcr, at_once, monkeypatch):
    monkeypatch.setattr(workers, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    jcr("import", write_shop())
    assert views(jcr) == at_once
    jcr("verify")


def test_importing_again_or_from_a_copy_adds_nothing(jcr):
    jcr("import", write_shop())
    shutil.copytree("transcripts", "copy")
    for folder in ("transcripts", "copy"):
        report = jcr.json("import", folder)
        assert (report["events"], report["files"]["unchanged"]) == (0, 4)


def test_the_corpus_reads_the_same_from_its_kept_lines(corpus, new_jcr):
    copy = new_jcr()
    shutil.copytree(corpus.folder, copy.folder, dirs_exist_ok=True)
    results = copy.json("reread")
    assert len(results["unchanged"]) > 90 and not results["changed"] and not results["not_kept"]
