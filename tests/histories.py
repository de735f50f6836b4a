"""A small, varied history, and ways to compare ledgers and to look inside one."""

from datetime import timedelta
from pathlib import Path

from transcripts import START, Claude, Codex

from jcr_ledger.clients.registry import all_formats
from jcr_ledger.compression import zstd
from jcr_ledger.privacy.erased import spellings

# What rule 9 promises to be the same, leaving out positions and import times.
COMPARED = {
    "sessions": "session_id, client, project, title, started_at, ended_at, human_prompts, tool_calls, compactions",
    "timeline": "session_id, agent_id, intent, actor, timestamp, tool, text, outcome, decided_by, copied_from, removed",
    "tool_calls": "session_id, agent_id, call_id, parent_call_id, tool, input, outcome, decided_by, basis, ended_at",
    "file_changes": "session_id, call_id, path, change, outcome",
    "token_usage": "session_id, model, input_tokens, output_tokens, cache_read_tokens",
    "agents": "session_id, agent_id, parent_call_id",
}


def views(jcr):
    return {view: sorted(jcr.rows(f"SELECT {columns} FROM {view}"), key=repr) for view, columns in COMPARED.items()}


def as_earlier_release(monkeypatch):
    """Give every reader a version that is older than today's."""
    for name, each in all_formats().items():
        monkeypatch.setitem(all_formats(), name, each._replace(version=0))


def shop():
    """A session with a refusal and a subagent, a fork of it, and a Codex session."""
    main = Claude("shop").prompt("Clean the build folder").say("I will look first.").run("ls build", "old.o")
    main.call("Write", file_path="/srv/shop/notes.md", content="notes").result()
    child = main.delegate("a1", "Find unused files").run("grep -r unused .").say("Nothing is unused.")
    main.call("Bash", command="git push --force").refuse().say("I did not push.")
    fork = Claude("fork", start=START + timedelta(hours=1))
    fork.records = [{**record, "sessionId": fork.id} for record in main.records[:4]]
    fork.prompt("Try another way").run("make clean")
    codex = (
        Codex(start=START + timedelta(days=1)).prompt("Run the tests").run("pytest", "1 failed", 1).say("One fails.")
    )
    return [main, child, fork, codex]


def write_shop(folder="transcripts"):
    for transcript in shop():
        transcript.write(folder)
    return Path(folder).absolute()


def stored_bytes(jcr):
    """Every file of ours, and the kept lines unpacked."""
    files = [path.read_bytes() for path in jcr.folder.rglob("*") if path.is_file()]
    return b"\n".join([*files, *map(zstd.decompress, jcr.column("SELECT data FROM chunks"))])


LEAK = "quartz-heron-plum"


def leaky(value=LEAK, name="leaky", start=START):
    session = Claude(name, start=start).prompt(f"The door code is {value}").run(f"unlock {value}", "x" * 390 + value)
    return session.call("Write", file_path=f"{value}.txt", content="hi").result().say("It is open.")


def assert_gone(jcr, value=LEAK):
    held = stored_bytes(jcr)
    assert not [each for each in spellings(value) | {value[:10].encode()} if each in held]
    report = jcr.json("verify")
    assert report["verdict"] == "anchored" and report["erasures"]


def fork_of(session, start, name="fork"):
    """A copy of a Claude Code session under a new id, which goes on at `start`."""
    fork = Claude(name, start=start)
    fork.records = [{**record, "sessionId": fork.id} for record in session.records]
    return fork
