"""The client that docs/adding-a-client.md builds works, with nothing added but its line in the registry."""

import json
import re
from pathlib import Path

import pytest
from manual import ROOT, blocks, matches

PAGE = ROOT / "docs" / "adding-a-client.md"
# In a process of its own, so that the other tests never see this client.
PROGRAM = """
import jcr_ledger.clients, os
from jcr_ledger.clients.registry import CLIENTS
jcr_ledger.clients.__path__.append(os.path.abspath("jcr_ledger/clients"))
CLIENTS.update({%s})
from jcr_ledger.cli.start import main
main()
"""


@pytest.fixture
def run(jcr, home):
    *files, entry = blocks(PAGE, "python")
    for source in files:
        path = Path(re.match(r"# (\S+)", source)[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, "utf-8")
    (script := home / "with_acme.py").write_text(PROGRAM % entry, "utf-8")
    (home / ".acme" / "logs").mkdir(parents=True)
    (home / ".acme" / "logs" / "first.jsonl").write_text(blocks(PAGE, "json")[0], "utf-8")

    def run(*arguments, exits=0):
        process = jcr.start(*arguments, script=script)
        output, errors = process.communicate()
        assert process.returncode == exits, output + errors
        return output

    return run


def test_the_example_client_is_found_replayed_and_audited(run, jcr):
    run("import")
    assert matches(blocks(PAGE, "text")[-1], run("replay", "last"))
    assert jcr.rows("SELECT path, change, outcome FROM file_changes ORDER BY seq") == [
        ("/srv/shop/build", "delete", "ok"),
        ("/srv/shop/notes.md", "write", "denied"),
    ]
    assert jcr.column("SELECT client FROM sessions") == ["acme"]
    Path("policy.json").write_text(json.dumps({"denied_tools": ["Bash(rm *)"]}), "utf-8")
    assert "terminal is denied" in run("audit", "--policy", "policy.json", exits=1)
    run("verify")
